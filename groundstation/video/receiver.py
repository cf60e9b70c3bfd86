"""Receives H.264 over RTP."""

import io
import socket
import time
from collections.abc import Iterator
from queue import SimpleQueue
from urllib.parse import SplitResult, urlsplit

import av
import numpy as np

from groundstation.messages import Frame, Snapshot, SnapshotRequest, VideoPacket
from groundstation.mission.photos import to_jpeg
from planner.errors import InputError

FRAME_WIDTH_PX = 640
_SILENCE_S = 2.0


def receive(url: str, requests: SimpleQueue[SnapshotRequest] | None = None) -> Iterator[VideoPacket | Frame | Snapshot]:
    """Every packet, and every whole frame that is new. It waits through gaps in the stream, for ever."""
    address = urlsplit(url)
    try:
        # Given a port that is taken, FFmpeg carries on as if the stream had not begun.
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.bind((address.hostname, address.port))
    except OSError as error:
        raise InputError(f"The camera's address {url} cannot be listened on: {error.strerror}.") from error
    while True:
        try:
            yield from _receive_until_silence(address, requests or SimpleQueue())
        except (av.ExitError, av.error.TimeoutError, av.InvalidDataError):
            time.sleep(0.05)


def _receive_until_silence(
    address: SplitResult, requests: SimpleQueue[SnapshotRequest]
) -> Iterator[VideoPacket | Frame | Snapshot]:
    description = f"v=0\nc=IN IP4 {address.hostname}\nm=video {address.port} RTP/AVP 96\na=rtpmap:96 H264/90000\n"
    options = {
        "protocol_whitelist": "udp,rtp",
        "localaddr": str(address.hostname),
        "buffer_size": str(4 * 2**20),
        "fflags": "nobuffer",
        "analyzeduration": "1",
        "probesize": "32",
        "max_delay": "0",
    }
    with av.open(io.BytesIO(description.encode()), "r", "sdp", options, timeout=_SILENCE_S) as container:
        decoder = av.CodecContext.create("h264", "r")
        # Frame threads would each add a frame of delay.
        decoder.thread_count, decoder.options = 1, {"flags": "low_delay"}
        previous, damaged = b"", True
        for packet in container.demux(video=0):
            received_s = time.monotonic()
            yield VideoPacket(data=bytes(packet))
            try:
                pictures = decoder.decode(packet)
            except av.InvalidDataError:
                pictures, damaged = [], True
            for picture in pictures:
                # Damage lingers in every later frame until the next key frame.
                damaged = picture.is_corrupt or (damaged and not picture.key_frame)
                jpeg = _small_jpeg(picture)
                if not damaged and jpeg != previous:
                    yield Frame(received_s=received_s, jpeg=jpeg, thumbnail=_thumbnail(picture))
                    while not requests.empty():
                        pixels = np.asarray(picture.to_ndarray(format="rgb24"), np.uint8)
                        yield Snapshot(goal=requests.get().goal, jpeg=to_jpeg(pixels))
                previous = jpeg


def _small_jpeg(picture: av.VideoFrame) -> bytes:
    width = min(picture.width, FRAME_WIDTH_PX)
    pixels = picture.to_ndarray(width=width, height=picture.height * width // picture.width, format="rgb24")
    return to_jpeg(np.asarray(pixels, np.uint8), quality=85)


def _thumbnail(picture: av.VideoFrame) -> bytes:
    return picture.to_ndarray(width=64, height=48, format="gray", interpolation="AREA").tobytes()
