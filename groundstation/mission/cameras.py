"""Where a camera's video comes from. No message here repeats the address, which may hold a password."""

import re
from enum import Enum, auto
from ipaddress import IPv4Address
from pathlib import PurePosixPath, PureWindowsPath
from urllib.parse import unquote, urlsplit


class Source(Enum):
    RTP = auto()
    RTSP = auto()
    MJPEG = auto()
    USB = auto()
    FILE = auto()


_SOURCES = {
    "rtp": Source.RTP,
    "rtsp": Source.RTSP,
    "http": Source.MJPEG,
    "usb": Source.USB,
    "file": Source.FILE,
}
_QGROUNDCONTROL_RTP = ("udp", "udp265")


def source_of(url: str) -> Source:
    return _SOURCES[url.partition("://")[0]]


def local_name(url: str) -> str:
    """The device of a usb:// address, or the path of a file:// one."""
    name = url.partition("://")[2]
    return re.sub(r"^/(?=[A-Za-z]:)", "", unquote(name)) if source_of(url) is Source.FILE else name


def without_secrets(url: str) -> str:
    """Only the host of a network camera, since some take their password in the path or the query."""
    if source_of(url) not in (Source.RTSP, Source.MJPEG):
        return url
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def checked_url(typed: str) -> str:
    """In its usual spelling. Raises ValueError with what to type instead."""
    scheme, separator, rest = typed.strip().partition("://")
    scheme = "rtp" if scheme.lower() in _QGROUNDCONTROL_RTP else scheme.lower()
    if not (separator and scheme in _SOURCES and rest and rest.isprintable()):
        raise ValueError(
            "give an address such as rtp://0.0.0.0:5600, rtsp://192.168.1.10:8554/camera, "
            "http://192.168.1.10:8080/stream, usb://0 or file:///home/me/flight.mp4"
        )
    url = f"{scheme}://{rest}"
    match _SOURCES[scheme]:
        case Source.RTP:
            parts = re.fullmatch(r"([\d.]+):(\d{1,5})/?", rest)
            if not parts or not 0 < int(parts[2]) < 65535:
                raise ValueError("give the address and port to listen on, as in rtp://0.0.0.0:5600")
            return f"rtp://{IPv4Address(parts[1])}:{parts[2]}"
        case Source.RTSP | Source.MJPEG:
            _check_host(url)
        case Source.FILE if not any(kind(local_name(url)).is_absolute() for kind in (PurePosixPath, PureWindowsPath)):
            raise ValueError("give the file's whole path, as in file:///home/me/flight.mp4")
    return url


def _check_host(url: str) -> None:
    if re.search(r"://[^/?#]*[/?#].*@", url):
        raise ValueError("in a password write / as %2F, ? as %3F and # as %23; after the host write @ as %40")
    try:
        parts = urlsplit(url)
        is_whole = parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole:
        raise ValueError("give the camera's host and port, as in rtsp://user:password@192.168.1.10:8554/camera")
