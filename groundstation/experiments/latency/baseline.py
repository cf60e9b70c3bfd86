"""A process that reads the stream as most programs do, and prints each frame's stamp and time. It paints nothing."""

import os
import time

import cv2

from groundstation.experiments.latency.stamp import read_stamp
from groundstation.experiments.latency.timing import Description
from groundstation.link.processes import LOOPBACK, read_settings

# Without the first, OpenCV refuses to open RTP at all. Neither touches its buffering or its threads.
os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = f"protocol_whitelist;file,udp,rtp|localaddr;{LOOPBACK}"
os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
capture = cv2.VideoCapture(str(read_settings(Description).file))
while (read := capture.read())[0]:
    read_s, grey = time.monotonic(), read[1][..., 1].T
    print(read_stamp(grey.item, *grey.shape), read_s, flush=True)
