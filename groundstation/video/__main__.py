from collections.abc import Iterator

from groundstation.link.worker import serve_core
from groundstation.messages import Briefing, Message
from groundstation.video.receiver import receive


def receiving_video(briefing: Briefing, _: Iterator[Message]) -> Iterator[Message]:
    return receive(briefing.mission.camera.url)


serve_core(receiving_video)
