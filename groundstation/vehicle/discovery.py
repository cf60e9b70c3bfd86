"""Where a vehicle is usually found."""

from serial.tools import list_ports

_UDP_PORTS = (14550, 14540)
_TCP_PORT = 5760
# 3DR and PX4, CubePilot, Holybro, Dronecode's FMU boards; then the FTDI and Silicon Labs chips in telemetry radios.
_USB_VENDORS = {0x26AC, 0x2DAE, 0x3162, 0x3185, 0x0403, 0x10C4}


def candidate_urls(url: str, listen_on: str = "0.0.0.0") -> list[str]:
    if url != "auto":
        return [url]
    return [
        *(f"udpin://{listen_on}:{port}" for port in _UDP_PORTS),
        f"tcpout://127.0.0.1:{_TCP_PORT}",
        *(f"serial://{port.device}:57600" for port in list_ports.comports() if port.vid in _USB_VENDORS),
    ]
