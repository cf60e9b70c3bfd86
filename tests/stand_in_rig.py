"""Drives the stand-in over MAVLink with no socket and no waiting, and reads its flights as it reads recorded ones."""

import struct
from functools import cache

import numpy as np
from pymavlink.dialects.v20 import all as mav

from groundstation import px4
from groundstation.sim.autopilot import Autopilot
from groundstation.sim.dynamics import STEP_S, Quadrotor
from groundstation.sim.estimator import Positioning
from groundstation.sim.guidance import SPOOL_UP_S
from groundstation.sim.mavlink import Protocol
from groundstation.sim.parameters import STOCK
from groundstation.sim.town import Split, make_town
from planner.interface import Pose

STATION_ID = 245
OPEN_FIELD = Pose(1000, 1000, 0)
town = cache(lambda: make_town(Split.VALIDATION, 0))


class Traffic:
    """Timed messages in both directions."""

    def __init__(self):
        self.from_station, self.from_vehicle = [], []

    def reported(self, kind, start_s=0.0, end_s=np.inf):
        return [
            (at, message) for at, message in self.from_vehicle if message.get_type() == kind and start_s <= at <= end_s
        ]

    def last(self, kind):
        return self.reported(kind)[-1][1]

    def series(self, kind, *fields, start_s=0.0, end_s=np.inf):
        """One row for the times, then one for each field."""
        messages = self.reported(kind, start_s, end_s)
        return np.array([[at, *(getattr(message, field) for field in fields)] for at, message in messages]).T

    def at(self, time_s, *fields):
        times, *rows = self.series("LOCAL_POSITION_NED", *fields)
        return np.array([np.interp(time_s, times, row) for row in rows])

    def changes(self, kind, read):
        changes = []
        for at, message in self.reported(kind):
            if not changes or changes[-1][1] != read(message):
                changes.append((at, read(message)))
        return changes

    def modes(self):
        """The mode, and the mode last asked for: they differ in a failsafe."""
        return self.changes("CURRENT_MODE", lambda now: (_mode(now.custom_mode), _mode(now.intended_custom_mode)))

    def texts(self):
        return "".join(message.text for _, message in self.reported("STATUSTEXT"))


def _mode(number):
    return px4.mode_from(number >> 16 & 0xFF, number >> 24)


@cache
def read_tlog(path):
    traffic, data, offset = Traffic(), path.read_bytes(), 0
    decoder, (first_us,) = mav.MAVLink(None), struct.unpack_from(">Q", data)
    while offset < len(data):
        microseconds, marker, length = struct.unpack_from(">QBB", data, offset)
        start, offset = offset + 8, offset + 8 + length + (12 if marker == mav.PROTOCOL_MARKER_V2 else 8)
        message = decoder.decode(bytearray(data[start:offset]))
        side = traffic.from_station if message.get_srcSystem() == STATION_ID else traffic.from_vehicle
        side.append(((microseconds - first_us) / 1e6, message))
    return traffic


class Bench(Traffic):
    """Every message passes through its bytes."""

    def __init__(self, positioning=Positioning.GPS, has_radio=False, dynamics=None, **parameters):
        super().__init__()
        self.aircraft = Quadrotor(town(), OPEN_FIELD, **dynamics or {})
        self.px4 = Autopilot(
            self.aircraft, positioning, {**STOCK, "MIS_TAKEOFF_ALT": 5.0, **parameters}, has_radio, SPOOL_UP_S
        )
        self._vehicle, self._station = mav.MAVLink(None, 1, 1), mav.MAVLink(None, STATION_ID, 190)
        self._protocol = Protocol(self.px4, self._hear, unique_id=1)
        for message_id in (mav.MAVLINK_MSG_ID_LOCAL_POSITION_NED, mav.MAVLINK_MSG_ID_CURRENT_MODE):
            self.command(mav.MAV_CMD_SET_MESSAGE_INTERVAL, message_id, 1e5)

    def _hear(self, message):
        self.from_vehicle.append((self.px4.time_s, self._station.decode(bytearray(message.pack(self._vehicle)))))

    def send(self, message):
        """Returns the answers."""
        heard = len(self.from_vehicle)
        self.from_station.append((self.px4.time_s, message))
        self._protocol.receive(self._vehicle.decode(bytearray(message.pack(self._station))))
        return [answer for _, answer in self.from_vehicle[heard:]]

    def command(self, number, *parameters):
        return self.send(mav.MAVLink_command_long_message(1, 1, number, 0, *(*parameters, *[0] * 7)[:7]))[-1].result

    def run_until(self, time_s):
        while self.px4.time_s + STEP_S / 2 < time_s:
            self.px4.step()
            self._protocol.report()

    def run(self, seconds):
        self.run_until(self.px4.time_s + seconds)
        return self
