"""The USB cameras and capture sticks of this computer."""

import errno
import sys
from contextlib import suppress
from dataclasses import dataclass

import av
from av.container import InputContainer

from groundstation.mission.cameras import local_name

_FORMAT, _PREFIX = {"darwin": ("avfoundation", ""), "win32": ("dshow", "video=")}.get(sys.platform, ("v4l2", ""))
_720P30 = {"video_size": "1280x720", "framerate": "30"}
# USB 2 carries 720p30 only compressed. The order is fixed because a calibration holds for one mode.
_MODES: tuple[dict[str, str], ...] = (_720P30 | {"input_format": "mjpeg"}, _720P30, {"framerate": "30"}, {})


@dataclass(frozen=True)
class UsbCamera:
    name: str
    url: str


def list_cameras() -> list[UsbCamera]:
    return [UsbCamera(device.description, f"usb://{device.name}") for device in _devices()]


def open_camera(url: str) -> InputContainer:
    """By its number in the list, its device name or its description."""
    wanted = local_name(url).casefold()
    for number, device in enumerate(_devices()):
        if wanted in (str(number), device.name.casefold(), device.description.casefold()):
            for mode in _MODES[:-1]:
                with suppress(av.FFmpegError):
                    return av.open(_PREFIX + device.name, "r", _FORMAT, mode)
            return av.open(_PREFIX + device.name, "r", _FORMAT, _MODES[-1])
    raise OSError(errno.ENODEV, "No such camera is plugged in")


def _devices() -> list[av.DeviceInfo]:
    try:
        devices = av.enumerate_input_devices(_FORMAT)
    except av.FFmpegError:
        return []
    return [
        each for each in devices if each.media_types != ["audio"] and not each.description.startswith("Capture screen")
    ]
