"""Real H.264 over RTP on loopback."""

import io
import socket
import threading
import time
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from groundstation.link.processes import LOOPBACK, free_port
from groundstation.messages import Frame
from groundstation.sim.settings import CAMERA_DELAY_S, FRAME_RATE_HZ
from groundstation.sim.stream import VideoStream
from groundstation.video.receiver import receive
from planner.errors import InputError


def test_frames_arrive_after_the_stated_delay_and_again_after_a_cut():
    port, captured = free_port(socket.SOCK_DGRAM), []

    def send():
        for _ in range(2):
            with closing(VideoStream(port)) as stream:
                for _ in range(45):
                    stream.send_oldest()
                    captured.append(time.monotonic())
                    picture = np.zeros((480, 640, 3), np.uint8)
                    picture[:, : 4 * len(captured)] = 255
                    stream.add(picture)
                    time.sleep(1 / FRAME_RATE_HZ)
            time.sleep(2.5)

    threading.Thread(target=send, daemon=True).start()
    frames_late = {}
    for message in receive(f"rtp://{LOOPBACK}:{port}"):
        if isinstance(message, Frame):
            number = round((np.asarray(Image.open(io.BytesIO(message.jpeg)))[0, :, 0] > 128).sum() / 4)
            frames_late[number] = np.argmin(np.abs(np.array(captured) - message.received_s)) + 1 - number
            if number > 80:
                break
    assert min(frames_late) < 45
    assert np.median(list(frames_late.values())) == round(CAMERA_DELAY_S * FRAME_RATE_HZ)


def test_a_port_in_use_is_reported():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
        other.bind((LOOPBACK, 0))
        with pytest.raises(InputError, match="cannot be listened on"):
            next(receive(f"rtp://{LOOPBACK}:{other.getsockname()[1]}"))
