"""Real encoders and servers on loopback, which send pictures that tell their own number."""

import itertools
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue

import av
import numpy as np
import pytest

from groundstation.link.processes import LOOPBACK, free_port
from groundstation.messages import Frame
from groundstation.mission.photos import from_jpeg, to_jpeg
from groundstation.mission.schema import Camera
from groundstation.video.feed import Feed
from groundstation.video.receiver import receive

WIDTH, HEIGHT, KEY_EVERY, PERIOD_S = 256, 128, 10, 1 / 60
PASSWORD = "s3cr@t!"
_TEXTURE = np.random.default_rng(0).integers(60, 200, (HEIGHT // 8, WIDTH // 8, 1), np.uint8).repeat(8, 0).repeat(8, 1)
_ENCODERS = {"h264": ("libx264", "x264-params"), "hevc": ("libx265", "x265-params")}


def numbered(number):
    picture = np.roll(_TEXTURE, 3 * number, axis=1) + np.array([20, 10, 0], np.uint8)
    picture[:16] = np.repeat([255 * (number >> bit & 1) for bit in range(16)], 16)[:, None]
    return picture


def number_of(pixels):
    return sum(int(level > 128) << bit for bit, level in enumerate(pixels[8, 8::16, 1]))


def is_undamaged(pixels):
    return np.abs(pixels.astype(int) - numbered(number_of(pixels))).mean(axis=(1, 2)).max() < 10


def add_stream(container, codec, parameters=""):
    name, key = _ENCODERS[codec]
    parameters = f"keyint={KEY_EVERY}:scenecut=0:{parameters}" + "log-level=none:pools=none" * (codec == "hevc")
    options = {"preset": "ultrafast", "tune": "zerolatency", "crf": "18", "threads": "1", key: parameters.strip(":")}
    stream = container.add_stream(name, round(1 / PERIOD_S), options)
    stream.width, stream.height = WIDTH, HEIGHT
    return stream


def mux(container, stream, number):
    container.mux(stream.encode(av.VideoFrame.from_ndarray(numbered(number), "rgb24")))


def datagrams(codec, count, parameters=""):
    """For each frame, what FFmpeg's RTP sender puts on the wire."""
    frames = [[]]

    class Wire:
        def write(self, datagram):
            frames[-1].append(bytes(datagram))

    with av.open(Wire(), "w", "rtp", {"rtpflags": "skip_rtcp", "packetsize": "300", "seq": "65500"}) as container:
        stream = add_stream(container, codec, parameters)
        for number in range(count):
            mux(container, stream, number)
            frames.append([])
    return frames[:count]


@contextmanager
def sending(url, muxer, codec, first=0):
    stopping = threading.Event()
    options = {"rtpflags": "skip_rtcp"} if muxer == "rtp" else {"rtsp_transport": "tcp"}

    def send():
        with suppress(av.FFmpegError), av.open(url, "w", muxer, options) as container:
            stream, started_s = add_stream(container, codec), time.monotonic()
            for count in itertools.count():
                mux(container, stream, first + count)
                if stopping.wait(started_s + count * PERIOD_S - time.monotonic()):
                    return

    (thread := threading.Thread(target=send, daemon=True)).start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def rtp_camera(port, codec="h264", first=0):
    return sending(f"rtp://{LOOPBACK}:{port}?localaddr={LOOPBACK}", "rtp", codec, first)


@contextmanager
def rtsp_server(folder, port):
    """MediaMTX, which run.py installs. Anyone may publish, and `pilot` may read."""
    program = shutil.which("mediamtx", path=os.pathsep.join([f"{sys.prefix}/programs/bin", os.environ["PATH"]]))
    if not program:
        pytest.skip("mediamtx is not installed")
    (folder / "mediamtx.yml").write_text(
        f"{{logLevel: error, rtmp: no, hls: no, webrtc: no, srt: no, rtspTransports: [tcp],"
        f" rtspAddress: '{LOOPBACK}:{port}', paths: {{camera: {{}}}}, authInternalUsers: ["
        "{user: any, permissions: [{action: publish}]},"
        f" {{user: pilot, pass: '{PASSWORD}', permissions: [{{action: read}}]}}]}}"
    )
    with subprocess.Popen([program], cwd=folder) as server:
        try:
            while server.poll() is None and not _is_listening(port):
                time.sleep(0.02)
            yield
        finally:
            server.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def mjpeg_camera(spoil, count=30):
    """Its address. It hangs up after every `count` pictures, and counts on when called again."""
    numbers = itertools.count()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(ConnectionError):
                for number in itertools.islice(numbers, count):
                    jpeg = spoil(number, to_jpeg(numbered(number)))
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                    self.wfile.write(head.encode() + jpeg + b"\r\n")
                    time.sleep(PERIOD_S)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((LOOPBACK, free_port(socket.SOCK_STREAM)), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}/stream"
        finally:
            server.shutdown()


class Viewer:
    """Hears what the core would."""

    def __init__(self, url):
        self.heard, self.requests, self._feed = [], SimpleQueue(), Feed(Camera(url=url).url, with_packets=True)
        self._messages = receive(self._feed, Camera(), self.requests)
        self._patience = threading.Timer(40, self._feed.close)

    def __enter__(self):
        self._patience.start()
        return self

    def __exit__(self, *_):
        self._patience.cancel()
        self._feed.close()

    def until(self, kind, holds=lambda message: True):
        for message in self._messages:
            self.heard.append(message)
            if isinstance(message, kind) and holds(message):
                return message
        pytest.fail(f"No such {kind.__name__} came, after {[each.kind for each in self.heard[-5:]]}")

    def until_number(self, least):
        return number_of(from_jpeg(self.until(Frame, lambda frame: number_of(from_jpeg(frame.jpeg)) >= least).jpeg))

    def all(self, kind):
        return [message for message in self.heard if isinstance(message, kind)]
