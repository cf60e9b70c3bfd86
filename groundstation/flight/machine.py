"""The flight state machine. Takeoff and abort happen inside Offboard, so they work without GPS."""

import math
from dataclasses import dataclass

from groundstation.flight.airspace import Airspace
from groundstation.flight.conditions import LINK_GAP_S, Condition, Effect, aircraft_conditions, by_severity
from groundstation.flight.path import PathFollower
from groundstation.messages import Action, Check, Mode, Outcome, Phase, Request, Setpoint, Status, Telemetry
from groundstation.mission.schema import Mission
from planner.interface import Plan, Pose, Verdict, Waypoint

PLAN_LIFETIME_S = 4.0
_STREAM_BEFORE_OFFBOARD_S = 1.0
_ENGAGE_TIMEOUT_S = 8.0
_REQUEST_PERIOD_S = 0.5
_ARMING_IN_TRANSIT_S = 2.5
_HEARTBEAT_LAG_S = 1.5
_OFF_PATH_M = 4.0
_AIRBORNE_M = 0.5
_UNDER_WAY = (Phase.ENGAGING, Phase.TAKING_OFF, Phase.NAVIGATING)


@dataclass(frozen=True)
class Output:
    setpoint: Setpoint | None = None
    request: Request | None = None


class Flight:
    """Call `tick` at 20 Hz or more, and send what it returns, once."""

    def __init__(self, mission: Mission) -> None:
        self.phase, self.reason = Phase.ON_GROUND, ""
        self.outcome: Outcome | None = None
        self.attempt = 0
        self._mission = mission
        self._now_s = self._phase_began_s = self._took_off_s = self._requested_s = self._plan_expires_s = -math.inf
        self._telemetry: Telemetry | None = None
        self._conditions = {Condition.NO_TELEMETRY}
        self._airspace: Airspace | None = None
        self._follower: PathFollower | None = None
        """Setpoints are streamed exactly while there is one."""
        self._modes: tuple[Mode, ...] = ()
        """The mode that the station wants, then those that PX4 may stay in until it obeys."""
        self._obeyed_s = -math.inf
        self._flown_m = 0.0

    def status(self) -> Status:
        return Status(
            phase=self.phase,
            reason=self.reason,
            outcome=self.outcome,
            checks=tuple(
                Check(name=condition.name.lower(), words=condition.words) for condition in by_severity(self._conditions)
            ),
            actions=tuple(
                action for action in (Action.START, Action.ABORT, Action.LAND) if self.refusal(action) is None
            ),
            takeoff=self._airspace.takeoff if self._airspace else None,
            path=tuple(self._follower.path) if self._follower else (),
            flown_m=self._flown_m,
        )

    def refusal(self, action: Action) -> str | None:
        worst = next(iter(by_severity(self._conditions)), None)
        if action is Action.START:
            if self.phase in (*_UNDER_WAY, Phase.LANDING):
                return "A flight is already under way"
            return worst and worst.words
        if self.phase is Phase.ON_GROUND:
            return "The station is not flying the aircraft"
        if action is Action.LAND:
            return "The aircraft is already landing" if self.phase is Phase.LANDING else None
        if self.phase is Phase.RELEASED:
            return "PX4 or the radio pilot has control, and the station is commanding nothing"
        if self.phase is Phase.LANDING and worst and worst.effect >= Effect.LAND:
            return f"The landing is forced. {worst.words}"
        return None

    def command(self, action: Action) -> str | None:
        """Returns why it was refused, or None."""
        if refusal := self.refusal(action):
            return refusal
        if action is Action.START:
            self._start()
        elif action is Action.LAND:
            self._land("Land was pressed")
        else:
            self._hold("Abort was pressed")
        return None

    def follow(self, plan: Plan, captured_at: Pose) -> None:
        if self.phase is not Phase.NAVIGATING:
            return
        assert self._airspace and self._follower
        if plan.verdict is not Verdict.FLYING:
            self._hold(plan.reason, Outcome(plan.verdict))
        elif (path := self._airspace.path_for(plan, captured_at)) is None:
            self._hold(Condition.WILD_PLAN.words)
        else:
            self._follower.path, self.reason = path, plan.reason
            self._plan_expires_s = self._now_s + PLAN_LIFETIME_S

    def tick(self, now_s: float, telemetry: Telemetry | None, station_conditions: set[Condition]) -> Output:
        elapsed_s, before = now_s - self._now_s, self._telemetry
        self._now_s, self._telemetry = now_s, telemetry or before
        self._conditions = station_conditions | set(aircraft_conditions(now_s, telemetry))
        if before and telemetry:
            self._conditions |= self._flight_conditions(before, telemetry, elapsed_s)
        if self.phase is not Phase.ON_GROUND:
            self._react()
        request = self._progress()
        if request and now_s - self._requested_s >= _REQUEST_PERIOD_S:
            self._requested_s = now_s
        else:
            request = None
        return Output(self._follower.advance(elapsed_s) if self._follower else None, request)

    @property
    def _aircraft(self) -> Telemetry:
        assert self._telemetry
        return self._telemetry

    @property
    def _land_is_confirmed(self) -> bool:
        return self._modes == (Mode.LAND,)

    def _flight_conditions(self, before: Telemetry, now: Telemetry, elapsed_s: float) -> set[Condition]:
        if self.phase is Phase.ON_GROUND:
            return {Condition.ARMED_BY_OTHERS} if now.armed else set()
        assert self._airspace
        self._flown_m += before.pose.distance_to(now.pose)
        limits = self._mission.flight
        checks = {
            Condition.STATION_STALLED: elapsed_s > LINK_GAP_S,
            Condition.POSITION_JUMPED: before.estimator_resets not in (None, now.estimator_resets),
            Condition.OFF_PATH: self._follower and self._follower.pose.distance_to(now.pose) > _OFF_PATH_M,
            Condition.OUTSIDE_FENCE: self.phase is Phase.NAVIGATING and not self._airspace.contains(now.pose),
            Condition.TIME_LIMIT: self._now_s - self._took_off_s > limits.time_limit_s,
            Condition.DISTANCE_LIMIT: self._flown_m > limits.distance_limit_m,
        }
        return {condition for condition, holds in checks.items() if holds}

    def _react(self) -> None:
        aircraft, worst = self._aircraft, next(iter(by_severity(self._conditions)), None)
        if self._follower and self._conditions & {Condition.POSITION_JUMPED, Condition.OFF_PATH}:
            # The old setpoint would pull the aircraft across the gap.
            self._follower = PathFollower(aircraft.pose, self._mission.flight.speed_m_s)
        if self._modes[0] is aircraft.mode:
            self._modes, self._obeyed_s = (aircraft.mode,), self._now_s
        # PX4 leaves Land as it disarms, but the heartbeat that says so comes up to a second later.
        disarming = self._land_is_confirmed and self._now_s - self._obeyed_s < _HEARTBEAT_LAG_S

        if not aircraft.armed and self.phase is not Phase.ENGAGING:
            self._follower = None
            if self._now_s - self._phase_began_s > _ARMING_IN_TRANSIT_S:
                self._end(Phase.ON_GROUND, "Landed" if self.phase is Phase.LANDING else "The aircraft has disarmed")
        elif self.phase is Phase.RELEASED:
            return
        elif aircraft.armed and aircraft.mode not in self._modes and not disarming:
            self._release(f"PX4 changed to {aircraft.mode.value.title()} mode: a failsafe, or the radio pilot")
        elif worst and worst.effect is Effect.RELEASE:
            # Land asks for no stream, so it goes on being requested over a failing link.
            if self.phase is Phase.LANDING:
                self._follower = None
            else:
                self._release(worst.words)
        elif worst and worst.effect is Effect.LAND and self.phase is not Phase.LANDING:
            self._land(worst.words)
        elif worst and worst.effect is Effect.ABORT and self.phase in _UNDER_WAY:
            self._hold(worst.words)

    def _progress(self) -> Request | None:
        follower, in_phase_s = self._follower, self._now_s - self._phase_began_s
        if self.phase is Phase.LANDING:
            if self._land_is_confirmed:
                self._follower = None
                return None
            # Asked at speed, Land overshoots and comes back. Without a position there is no time to brake.
            braked = not follower or follower.at_rest or Condition.POSITION_LOST in self._conditions
            return Request.LAND if braked else None
        if follower is None:
            return None
        if self.phase is Phase.NAVIGATING and self._now_s > self._plan_expires_s:
            follower.path = []
        if (
            self.phase is Phase.TAKING_OFF
            and follower.at_rest
            and self._aircraft.pose.distance_to(follower.path[0]) < 0.5
        ):
            self._enter(Phase.NAVIGATING, "Waiting for the first plan")
        if self._aircraft.mode is Mode.OFFBOARD and self._aircraft.armed:
            if self.phase is Phase.ENGAGING:
                self._climb(follower)
            return None
        if in_phase_s > _ENGAGE_TIMEOUT_S:
            self._release(f"PX4 refused {'to arm' if self._aircraft.mode is Mode.OFFBOARD else 'Offboard mode'}")
            return None
        if self._aircraft.mode is Mode.OFFBOARD:
            return Request.ARM
        return Request.OFFBOARD if in_phase_s > _STREAM_BEFORE_OFFBOARD_S or self.phase is Phase.HOLDING else None

    def _start(self) -> None:
        if self.phase is Phase.ON_GROUND:
            self._airspace = Airspace(self._mission, self._aircraft.pose.level())
            self._took_off_s, self._flown_m = self._now_s, 0.0
        self.attempt, self.outcome = self.attempt + 1, None
        self._take_control()
        self._enter(Phase.ENGAGING, "Entering Offboard mode")

    def _take_control(self) -> None:
        aircraft = self._aircraft
        self._follower = self._follower or PathFollower(
            aircraft.pose, self._mission.flight.speed_m_s, aircraft.velocity_m_s
        )
        self._follower.path = []
        self._modes = Mode.OFFBOARD, aircraft.mode

    def _climb(self, follower: PathFollower) -> None:
        """To the takeoff height, or for a resumed flight to the nearest place inside the fence."""
        assert self._airspace
        height_m = self._airspace.height_m(follower.pose)
        rise_m = self._mission.flight.takeoff_height_m - height_m if height_m < self._mission.fence.floor_m else 0.0
        follower.path = [self._airspace.nearest_allowed(follower.pose.moved_by(Waypoint(0, 0, -rise_m, 0)))]
        self._enter(Phase.TAKING_OFF, "Climbing" if rise_m else "Steadying")

    def _hold(self, reason: str, outcome: Outcome = Outcome.ABORTED) -> None:
        assert self._airspace
        if not self._aircraft.armed or abs(self._airspace.height_m(self._aircraft.pose)) < _AIRBORNE_M:
            # Held on the ground, PX4 would keep its motors running. Land disarms it.
            self._land(reason)
            return
        self._take_control()
        self._end(Phase.HOLDING, reason, outcome)

    def _land(self, reason: str) -> None:
        if self._follower:
            self._follower.path = []
        self._modes = Mode.LAND, self._aircraft.mode, Mode.OFFBOARD
        self._end(Phase.LANDING, reason)

    def _release(self, reason: str) -> None:
        self._follower = None
        self._end(Phase.RELEASED, reason)

    def _end(self, phase: Phase, reason: str, outcome: Outcome = Outcome.ABORTED) -> None:
        self.outcome = self.outcome or outcome
        self._enter(phase, reason)

    def _enter(self, phase: Phase, reason: str) -> None:
        self.phase, self.reason, self._phase_began_s = phase, reason, self._now_s
        self._requested_s = -math.inf
