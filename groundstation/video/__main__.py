import threading
from collections.abc import Iterator
from queue import SimpleQueue

import cv2

from groundstation.link.processes import stay_responsive
from groundstation.link.worker import serve_core
from groundstation.messages import Briefing, CameraAddress, Failure, Message, SnapshotRequest
from groundstation.video.feed import Feed, WrongPassword
from groundstation.video.receiver import receive


def receiving_video(briefing: Briefing, from_core: Iterator[Message]) -> Iterator[Message]:
    address = next(message for message in from_core if isinstance(message, CameraAddress))
    requests: SimpleQueue[SnapshotRequest] = SimpleQueue()

    def collect_requests() -> None:
        for message in from_core:
            if isinstance(message, SnapshotRequest):
                requests.put(message)

    threading.Thread(target=collect_requests, daemon=True).start()
    try:
        yield from receive(Feed(address.url, with_packets=True), briefing.mission.camera, requests)
    except WrongPassword as error:
        yield Failure(reason=str(error))
        threading.Event().wait()  # If this process ended, the core would start another, which would try again.


cv2.setNumThreads(0)  # Its threads would spin on the planner's cores.
stay_responsive()
serve_core(receiving_video)
