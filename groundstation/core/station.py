"""Joins the aircraft, the camera, the planner and the pilot round the flight state machine."""

import asyncio
import math
import time

from groundstation.core.settings import CoreSettings
from groundstation.flight.conditions import LINK_GAP_S, PLANNER_PATIENCE_S, UNATTENDED_HOLD_S, VIDEO_GAP_S, Condition
from groundstation.flight.machine import Flight
from groundstation.link.server import Role, Server
from groundstation.logs.recorder import Recorder
from groundstation.messages import (
    Command,
    Failure,
    Frame,
    Message,
    Phase,
    PlannerReady,
    PlanReply,
    PlanRequest,
    Reply,
    RequestSent,
    Status,
    Telemetry,
    VideoPacket,
)
from groundstation.vehicle.link import VehicleLink
from planner.errors import InputError

TICK_S = 1 / 30
_PLAN_PERIOD_S = 0.5
_STATUS_PERIOD_S = 0.2
_PILOT_SILENCE_S = 3.0


class Station:
    def __init__(self, settings: CoreSettings, role_secrets: dict[Role, str], recorder: Recorder) -> None:
        self.server = Server(role_secrets, settings.briefing, self._receive)
        self._settings, self._mission, self._recorder = settings, settings.briefing.mission, recorder
        self._flight = Flight(self._mission)
        self._vehicle = VehicleLink(self._publish)
        self._planner: PlannerReady | None = None
        self._request: PlanRequest | None = None
        """The one that the planner is working on."""
        self._status: Status | None = None
        self._status_s = self._frame_s = self._requested_s = -math.inf
        self._planned_s = self._pilot_s = time.monotonic()
        self._clock_gap_s = time.time() - time.monotonic()
        self._pilot_came = False
        recorder.record(settings.briefing)

    async def run(self) -> None:
        """Returns when the pilot has gone and the aircraft is no longer the station's to fly."""
        link = asyncio.create_task(self._keep_link())
        try:
            while not self._is_abandoned():
                self._tick()
                await asyncio.sleep(TICK_S)
        finally:
            link.cancel()

    async def _keep_link(self) -> None:
        while True:
            try:
                await self._vehicle.run(self._mission.vehicle.url)
            except InputError as error:
                self._publish(Failure(reason=str(error)))
                await asyncio.sleep(2)

    def _is_abandoned(self) -> bool:
        if self.server.heard_s(Role.PILOT) is not None:
            self._pilot_came = True
            return False
        alone_s = time.monotonic() - self._pilot_s
        if self._flight.phase is Phase.ON_GROUND:
            return self._pilot_came or alone_s > UNATTENDED_HOLD_S
        out_of_reach = self._status is not None and Condition.NO_TELEMETRY.words in self._status.problems
        return out_of_reach and alone_s > UNATTENDED_HOLD_S

    def _tick(self) -> None:
        now_s = time.monotonic()
        telemetry = self._vehicle.reports.telemetry(now_s)
        output = self._flight.tick(now_s, telemetry, self._conditions(now_s, telemetry))
        if output.setpoint:
            self._vehicle.send_setpoint(output.setpoint)
            self._recorder.record(output.setpoint)
        if output.request:
            self._vehicle.send_request(output.request)
            self._recorder.record(RequestSent(request=output.request))
        if telemetry:
            self._publish(telemetry)
        status = self._flight.status()
        if not self._status or status.phase != self._status.phase or now_s - self._status_s >= _STATUS_PERIOD_S:
            self._status, self._status_s = status, now_s
            self._publish(status)

    def _conditions(self, now_s: float, telemetry: Telemetry | None) -> set[Condition]:
        self._pilot_s = self.server.heard_s(Role.PILOT) or self._pilot_s
        if self._flight.phase is not Phase.NAVIGATING:
            self._planned_s = now_s
        # The steady clock stops while a laptop sleeps, and old data would look fresh afterwards.
        clock_gap_s, self._clock_gap_s = self._clock_gap_s, time.time() - now_s
        simulator_id = self._settings.simulator_id
        is_real = simulator_id is None and not self._mission.vehicle.simulated
        checks = {
            Condition.STATION_STALLED: self._clock_gap_s - clock_gap_s > LINK_GAP_S,
            Condition.NO_PILOT: self.server.heard_s(Role.PILOT) is None or now_s - self._pilot_s > _PILOT_SILENCE_S,
            Condition.UNATTENDED: now_s - self._pilot_s > UNATTENDED_HOLD_S,
            Condition.NO_VIDEO: now_s - self._frame_s > VIDEO_GAP_S,
            Condition.NO_PLANNER: self._planner is None or self.server.heard_s(Role.PLANNER) is None,
            Condition.PLANNER_LATE: now_s - self._planned_s > PLANNER_PATIENCE_S,
            Condition.SIMULATOR_MODEL: is_real and self._planner and self._planner.trained_in_simulator,
            Condition.WRONG_VEHICLE: telemetry and simulator_id not in (None, telemetry.autopilot_id),
            Condition.NOT_RECORDING: self._recorder.failed,
        }
        return {condition for condition, holds in checks.items() if holds}

    def _receive(self, message: Message, supervisor: str | None) -> None:
        if isinstance(message, Frame):  # The log has the camera's own packets instead.
            self._frame_s = message.received_s
            self.server.post(Role.PILOT, message)
            self._ask_planner(message)
            return
        self._recorder.record(message)
        match message:
            case Command(action=action):
                refusal = self._flight.command(action)
                self._tick()  # An abort goes out now, not at the next tick.
                self._publish(Reply(action=action, refusal=refusal))
            case PlanReply():
                self._take_plan(message)
            case PlannerReady():
                self._planner = message
        if not isinstance(message, VideoPacket | Command):
            self.server.post(Role.PILOT, message)

    def _ask_planner(self, frame: Frame) -> None:
        now_s = time.monotonic()
        if self._flight.phase is not Phase.NAVIGATING or self._request or now_s - self._requested_s < _PLAN_PERIOD_S:
            return
        captured_s = frame.received_s - self._mission.camera.delay_s
        if odometry := self._vehicle.reports.history.at(captured_s):
            self._request = PlanRequest(
                attempt=self._flight.attempt, captured_s=captured_s, odometry=odometry, jpeg=frame.jpeg
            )
            self._requested_s = now_s
            self._recorder.record(self._request)
            self.server.post(Role.PLANNER, self._request)

    def _take_plan(self, reply: PlanReply) -> None:
        request, now_s = self._request, time.monotonic()
        if request is None or reply.captured_s != request.captured_s:
            return
        self._request = None
        if request.attempt == self._flight.attempt and now_s - request.captured_s < PLANNER_PATIENCE_S:
            self._planned_s = now_s
            self._flight.follow(reply.plan, request.odometry)

    def _publish(self, message: Message) -> None:
        self._recorder.record(message)
        self.server.post(Role.PILOT, message)
