"""The vehicle link and its upkeep against the stand-in, through MAVSDK on UDP, TCP and a serial line."""

import asyncio
import contextlib
import os
import socket
import time

import pytest
from pymavlink.dialects.v20 import all as mav
from rig import OPEN_COUNTRY, OPEN_FIELD, SAFE_PARAMETERS

from groundstation.core.upkeep import Upkeep
from groundstation.flight.conditions import Condition
from groundstation.flight.situation import Situation
from groundstation.link.processes import LOOPBACK, free_port
from groundstation.messages import Briefing, Phase
from groundstation.mission.schema import Fence, Goal, Mission, Vehicle
from groundstation.sim.autopilot import Autopilot
from groundstation.sim.dynamics import Quadrotor
from groundstation.sim.estimator import Origin, Positioning
from groundstation.sim.mavlink import Protocol
from groundstation.sim.parameters import STOCK
from groundstation.vehicle.discovery import candidate_urls
from groundstation.vehicle.link import VehicleLink


class Aircraft:
    """The stand-in on any byte stream."""

    def __init__(self, write, read, system=1, unique_id=1, positioning=Positioning.ODOMETRY_FRD, age_s=0):
        self.px4 = Autopilot(Quadrotor(OPEN_COUNTRY, OPEN_FIELD), positioning)
        self.px4.time_s, self.silent, self.kind = age_s, False, mav.MAV_AUTOPILOT_PX4
        self._write, self._read, self._booted_s = write, read, time.monotonic() - age_s
        self._codec = mav.MAVLink(None, system, 1)
        self._protocol = Protocol(self.px4, self._send, unique_id)

    def _send(self, message):
        if message.get_type() == "HEARTBEAT":
            message.autopilot = self.kind
        with contextlib.suppress(OSError):
            if not self.silent:
                self._write(message.pack(self._codec))

    def poll(self):
        with contextlib.suppress(OSError):
            while data := self._read(4096):
                for message in self._codec.parse_buffer(data) or ():
                    self._protocol.receive(message)
        while self.px4.time_s < time.monotonic() - self._booted_s:
            self.px4.step()
        self._protocol.report()


class Bench:
    def __init__(self, url, stack):
        fence = Fence(keep_out=[{"corners_m": [(20, -5), (30, -5), (30, 5)]}])
        mission = Mission(goals=[Goal(photo="")], fence=fence, vehicle=Vehicle(simulated=True))
        self.situation, self.link, self.aircraft, self._stack = (
            Situation(mission),
            VehicleLink(lambda _: None),
            [],
            stack,
        )
        self.upkeep = Upkeep(Briefing(mission=mission, goals=(), log="", version=""), self.situation, lambda _: None)
        running = asyncio.create_task(self.link.run(lambda: candidate_urls(url, LOOPBACK), self.upkeep.run))
        stack.callback(running.cancel)

    def add_udp(self, port, **settings):
        line = self._stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
        line.connect((LOOPBACK, port))
        line.setblocking(False)
        self.aircraft.append(Aircraft(line.send, line.recv, **settings))
        return self.aircraft[-1]

    async def until(self, holds):
        async with asyncio.timeout(30):
            while True:
                for aircraft in self.aircraft:
                    aircraft.poll()
                now_s = time.monotonic()
                self.situation.update(
                    now_s, self.link.reports.telemetry(now_s), self.upkeep.conditions(), Phase.ON_GROUND, None
                )
                if holds():
                    return
                await asyncio.sleep(0.01)

    async def until_known(self):
        await self.until(lambda: not self.situation.conditions & {Condition.NO_TELEMETRY, Condition.UNKNOWN_HEALTH})

    async def until_raised(self, condition):
        await self.until(lambda: condition in self.situation.conditions)


@pytest.fixture
def on_bench():
    def run(url, test):
        async def main():
            with contextlib.ExitStack() as stack:
                await test(Bench(url, stack))

        asyncio.run(main())

    return run


@pytest.fixture
def port():
    return free_port(socket.SOCK_DGRAM)


def test_a_vehicle_is_found_unaided_refound_after_a_gap_and_not_swapped_for_another(on_bench, monkeypatch, port):
    monkeypatch.setattr("groundstation.vehicle.discovery._UDP_PORTS", (free_port(socket.SOCK_DGRAM), port))
    monkeypatch.setattr("groundstation.vehicle.discovery._TCP_PORT", free_port(socket.SOCK_STREAM))
    monkeypatch.setattr("groundstation.vehicle.discovery.list_ports.comports", list)

    async def test(bench):
        first = bench.add_udp(port, unique_id=11)
        await bench.until_known()
        second = bench.add_udp(port, system=2, unique_id=22)
        first.silent = True
        await bench.until(lambda: second.px4.time_s > 4)
        assert bench.situation.conditions == {Condition.NO_TELEMETRY}
        first.silent = False
        await bench.until_known()
        assert bench.situation.telemetry.autopilot_id == 11
        assert Condition.TWO_VEHICLES not in bench.situation.conditions
        bench.add_udp(port, unique_id=33, age_s=500)
        await bench.until_raised(Condition.TWO_VEHICLES)

    on_bench("auto", test)


def test_tcp(on_bench):
    async def test(bench):
        line, _ = await asyncio.get_running_loop().sock_accept(server)
        with line:
            bench.aircraft.append(Aircraft(line.send, line.recv))
            await bench.until_known()
        assert bench.situation.parameters["NAV_DLL_ACT"] == 0

    with socket.create_server((LOOPBACK, 0)) as server:
        server.setblocking(False)
        on_bench(f"tcpout://{LOOPBACK}:{server.getsockname()[1]}", test)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_serial(on_bench):
    ours, theirs = os.openpty()
    os.set_blocking(ours, False)

    async def test(bench):
        await asyncio.sleep(0.5)  # Until MAVSDK has turned the terminal's echo off.
        bench.aircraft.append(Aircraft(lambda data: os.write(ours, data), lambda size: os.read(ours, size)))
        await bench.until_known()
        assert bench.situation.telemetry.pose.north_m == pytest.approx(6)

    on_bench(f"serial://{os.ttyname(theirs)}:57600", test)
    os.close(ours)
    os.close(theirs)


def test_another_autopilot_is_refused(on_bench, port):
    async def test(bench):
        bench.add_udp(port).kind = mav.MAV_AUTOPILOT_ARDUPILOTMEGA
        await bench.until_raised(Condition.NOT_PX4)
        assert bench.situation.parameters is None

    on_bench(f"udpin://{LOOPBACK}:{port}", test)


def test_the_origin_that_makes_land_fly_away_is_noticed(on_bench, port):
    async def test(bench):
        aircraft = bench.add_udp(port)
        await bench.until_known()
        assert Condition.LAND_FLIES_AWAY not in bench.situation.conditions
        aircraft.px4.estimator.origin = Origin()
        await bench.until_raised(Condition.LAND_FLIES_AWAY)

    on_bench(f"udpin://{LOOPBACK}:{port}", test)


def test_parameters_change_only_when_asked_and_the_fence_is_read_back(on_bench, port):
    async def test(bench):
        px4 = bench.add_udp(port, positioning=Positioning.GPS).px4
        await bench.until_raised(Condition.FENCE_UNCONFIRMED)
        await bench.until(lambda: px4.fence_items and Condition.FENCE_UNCONFIRMED not in bench.situation.conditions)
        assert len(px4.fence_items) == 32 + 3
        assert {Condition.STREAM_LOSS_ACTION, Condition.STICKS_IGNORED} <= bench.situation.conditions
        assert px4.parameters == STOCK
        assert bench.upkeep.correct_parameters() is None
        await bench.until(lambda: bench.situation.conditions == {Condition.NO_TRANSMITTER})
        assert px4.parameters == STOCK | SAFE_PARAMETERS | {"RTL_RETURN_ALT": STOCK["RTL_RETURN_ALT"]}

    on_bench(f"udpin://{LOOPBACK}:{port}", test)
