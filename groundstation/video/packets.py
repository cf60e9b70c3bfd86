"""Turns the frames of one H.264 or H.265 stream into packets that can be stored, and notices missing ones."""

from dataclasses import dataclass
from typing import Literal

from groundstation.messages import VideoPacket

Codec = Literal["h264", "hevc"]
START_CODE = b"\0\0\1"

_PARAMETER_SETS = {"h264": (7, 8), "hevc": (32, 33, 34)}
_SLICES = {"h264": range(1, 6), "hevc": range(32)}
_ENTRY_SLICES = {"h264": range(5, 6), "hevc": range(16, 22)}
_H264_SPS, _H264_IDR, _H264_RECOVERY_POINT = 7, 5, b"\x06\x06"
_H264_PLAIN_PROFILES = (66, 77, 88)


@dataclass(frozen=True)
class Coded:
    packet: VideoPacket
    received_s: float
    follows_on: bool
    """Nothing of it is missing, nor anything since the packet before."""


class Packetiser:
    def __init__(self, codec: Codec, parameter_sets: bytes = b"") -> None:
        self.codec = codec
        self._parameter_sets: dict[int, list[bytes]] = {}
        self._has_begun = False
        self._next_number: int | None = None
        self._remember(self._units(parameter_sets))

    def pack(self, data: bytes, received_s: float, is_whole: bool = True) -> Coded | None:
        """`data` is one frame in Annex B form. None if it holds no picture."""
        units = self._units(data)
        if is_whole:
            self._remember(units)
        slices = [unit for kind, unit in units if kind in _SLICES[self.codec]]
        if not slices:
            return None
        is_key = is_whole and self._can_start_at(units)
        if is_key and not {kind for kind, _ in units} >= self._parameter_sets.keys():
            sets = [unit for _, each in sorted(self._parameter_sets.items()) for unit in each]
            others = [unit for kind, unit in units if kind not in self._parameter_sets]
            data = b"".join(b"\0" + START_CODE + unit for unit in sets + others)
        is_next = self.codec == "hevc" or self._is_next_h264_frame(slices[0])
        follows_on, self._has_begun = self._has_begun and is_whole and is_next, True
        return Coded(VideoPacket(data=data, codec=self.codec, key_frame=is_key), received_s, follows_on)

    def _units(self, data: bytes) -> list[tuple[int, bytes]]:
        units = filter(None, data.split(START_CODE)[1:])
        return [(unit[0] & 0x1F if self.codec == "h264" else unit[0] >> 1 & 0x3F, unit) for unit in units]

    def _remember(self, units: list[tuple[int, bytes]]) -> None:
        for wanted in _PARAMETER_SETS[self.codec]:
            if found := [unit for kind, unit in units if kind == wanted]:
                self._parameter_sets[wanted] = found

    def _can_start_at(self, units: list[tuple[int, bytes]]) -> bool:
        """Senders that refresh the picture in stripes mark a recovery point, and never send a whole key frame."""
        return len(self._parameter_sets) == len(_PARAMETER_SETS[self.codec]) and any(
            kind in _ENTRY_SLICES[self.codec] or (self.codec == "h264" and unit.startswith(_H264_RECOVERY_POINT))
            for kind, unit in units
        )

    def _is_next_h264_frame(self, first_slice: bytes) -> bool:
        """FFmpeg flags an H.265 frame whose reference is missing, but paints over the same gap in H.264."""
        width = _frame_number_bits(self._parameter_sets[_H264_SPS][0]) if _H264_SPS in self._parameter_sets else None
        if width is None:
            return True
        header = _Bits(first_slice)
        header.skip_codes(3)  # first_mb_in_slice, slice_type, pic_parameter_set_id
        number, expected, is_reference = header.fixed(width), self._next_number, bool(first_slice[0] & 0x60)
        self._next_number = (number + is_reference) % 2**width
        return number == expected or first_slice[0] & 0x1F == _H264_IDR


def _frame_number_bits(sequence_parameter_set: bytes) -> int | None:
    """By H.264 section 7.3.2.1.1. None for the rare stream with scaling matrices or separate colour planes."""
    bits = _Bits(sequence_parameter_set)
    profile = bits.fixed(24) >> 16
    bits.skip_codes(1)
    if profile not in _H264_PLAIN_PROFILES:
        if bits.code() == 3 and bits.fixed(1):
            return None
        bits.skip_codes(2)
        if bits.fixed(2) & 1:
            return None
    return min(bits.code() + 4, 16)


class _Bits:
    """Reads the first fields of an H.264 unit. Past the end, every bit is 1."""

    def __init__(self, unit: bytes) -> None:
        start = unit[1:24].replace(b"\0\0\3", b"\0\0")
        self._bits = iter("".join(f"{byte:08b}" for byte in start))

    def fixed(self, width: int) -> int:
        return int("0" + "".join(next(self._bits, "1") for _ in range(width)), 2)

    def code(self) -> int:
        """Exp-Golomb."""
        zeros = 0
        while not self.fixed(1):
            zeros += 1
        return (1 << zeros) - 1 + self.fixed(zeros)

    def skip_codes(self, count: int) -> None:
        for _ in range(count):
            self.code()
