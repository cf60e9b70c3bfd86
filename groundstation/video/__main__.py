import threading
from collections.abc import Iterator
from queue import SimpleQueue

from groundstation.link.worker import serve_core
from groundstation.messages import Briefing, Message, SnapshotRequest
from groundstation.video.receiver import receive


def receiving_video(briefing: Briefing, from_core: Iterator[Message]) -> Iterator[Message]:
    requests: SimpleQueue[SnapshotRequest] = SimpleQueue()

    def collect_requests() -> None:
        for message in from_core:
            if isinstance(message, SnapshotRequest):
                requests.put(message)

    threading.Thread(target=collect_requests, daemon=True).start()
    return receive(briefing.mission.camera.url, requests)


serve_core(receiving_video)
