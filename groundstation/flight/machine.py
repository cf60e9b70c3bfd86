"""The flight state machine. Takeoff and abort happen inside Offboard, so they work without GPS."""

import math
from dataclasses import dataclass, replace

from groundstation.flight import actions
from groundstation.flight.actions import FLIGHT_ACTIONS, TO_THE_PHOTO
from groundstation.flight.conditions import Condition, Effect, by_severity, worst
from groundstation.flight.path import PathFollower
from groundstation.flight.situation import Situation
from groundstation.messages import Action, Mode, Outcome, Phase, Progress, Request, Setpoint, Status, Telemetry
from groundstation.mission.schema import Mission
from planner.interface import Plan, Pose, Verdict

PLAN_LIFETIME_S = 4.0
RETRACE_SPEED_M_S = 1.5
_DESCENT_M_S = 0.7
_STREAM_BEFORE_OFFBOARD_S = 1.0
_PATIENCE_S = 8.0
_REQUEST_PERIOD_S = 0.5
_ARMING_IN_TRANSIT_S = 2.5
_HEARTBEAT_LAG_S = 1.5
_HANDOVERS = {Phase.LANDING: Mode.LAND, Phase.RETURNING: Mode.RETURN}


@dataclass(frozen=True)
class Output:
    setpoint: Setpoint | None = None
    request: Request | None = None


class Flight:
    """Call `tick` at 20 Hz or more, and send what it returns, once."""

    def __init__(self, mission: Mission) -> None:
        self.situation = Situation(mission)
        self.phase, self.reason = Phase.ON_GROUND, ""
        self.outcome: Outcome | None = None
        self.attempt = 0
        self._has_begun = self._may_arm = False
        self._phase_began_s = self._plan_expires_s = self._commanded_s = -math.inf
        self._requested_s = self._handover_asked_s = self._obeyed_s = -math.inf
        self._last_action: tuple[Action, Progress] | None = None
        self._follower: PathFollower | None = None
        """Setpoints are streamed exactly while there is one."""
        self._modes: tuple[Mode, ...] = ()
        """The mode that the station wants, then those that PX4 may stay in until it obeys."""
        self._known_at_retrace: set[Condition] = set()

    @property
    def wants_plans(self) -> bool:
        return self.phase is Phase.NAVIGATING

    def status(self) -> Status:
        airspace = self.situation.airspace
        return Status(
            phase=self.phase,
            reason=self.reason,
            outcome=self.outcome,
            checks=tuple(condition.check for condition in by_severity(self.situation.conditions)),
            actions=tuple(action for action in FLIGHT_ACTIONS if self._refusal(action) is None),
            last_action=self._last_action,
            takeoff=airspace.takeoff if airspace else None,
            path=tuple(self._follower.path) if self._follower else (),
            flown_m=airspace.flown_m if airspace else 0.0,
        )

    def command(self, action: Action, by: str = "The pilot") -> str | None:
        """Returns why it was refused, or None."""
        if refusal := self._refusal(action):
            return refusal
        self._last_action, self._commanded_s = (action, Progress.PENDING), self.situation.now_s
        reason = f"{by} pressed {action.value.title()}"
        match action:
            case Action.START | Action.RESUME:
                self.attempt, self.outcome, self._has_begun = self.attempt + 1, None, True
                self._may_arm = self.phase is Phase.ON_GROUND
                self._take_control()
                self._enter(Phase.ENGAGING, "Entering Offboard mode")
            case Action.ABORT:
                self._hold(reason)
            case Action.LAND:
                self._hand_over(Phase.LANDING, reason)
            case Action.RETURN:
                self._hand_over(Phase.RETURNING, reason)
            case Action.RETRACE:
                self._take_control()
                self._known_at_retrace = set(self.situation.conditions)
                self._end(Phase.RETRACING, reason)
            case Action.KILL:
                self._release(reason)
        return None

    def follow(self, plan: Plan, captured_at: Pose) -> None:
        if self.phase is not Phase.NAVIGATING:
            return
        assert self.situation.airspace and self._follower
        if plan.verdict is not Verdict.FLYING:
            self._hold(plan.reason, Outcome(plan.verdict))
        elif (path := self.situation.airspace.path_for(plan, captured_at, self._follower.pose)) is None:
            self._hold(Condition.WILD_PLAN.words)
        else:
            is_fenced = self.situation.airspace.holds_back(plan, captured_at, path)
            self._follower.path, self.reason = (
                path,
                f"Held back by the fence. {plan.reason}" if is_fenced else plan.reason,
            )
            self._plan_expires_s = self.situation.now_s + PLAN_LIFETIME_S

    def tick(self, now_s: float, telemetry: Telemetry | None, station_conditions: set[Condition]) -> Output:
        elapsed_s, was_streaming = now_s - self.situation.now_s, self._follower is not None
        self.situation.update(
            now_s, telemetry, station_conditions, self.phase, self._follower.pose if self._follower else None
        )
        if self.phase is not Phase.ON_GROUND:
            self._react()
        elif telemetry and telemetry.armed:
            self.outcome = None
            self._enter(Phase.RELEASED, "The aircraft was armed by someone else")
        request = self._progress() or (self._last_word() if was_streaming else None)
        if request and now_s - self._requested_s >= _REQUEST_PERIOD_S:
            self._requested_s = now_s
            if self.phase in _HANDOVERS:
                self._handover_asked_s = now_s
        else:
            request = None
        self._judge_last_action()
        return Output(self._follower.advance(elapsed_s) if self._follower else None, request)

    def _refusal(self, action: Action) -> str | None:
        return actions.refusal(action, self.phase, self.situation, self._has_begun)

    def _judge_last_action(self) -> None:
        if self._last_action and self._last_action[1] is not Progress.DONE:
            action = self._last_action[0]
            if actions.is_done(action, self.phase, self.situation):
                self._last_action = action, Progress.DONE
            elif self.situation.now_s - self._commanded_s > _PATIENCE_S:
                self._last_action = action, Progress.FAILED

    @property
    def _is_handed_over(self) -> bool:
        return self._modes == (_HANDOVERS.get(self.phase),)

    def _react(self) -> None:
        """Answers what has gone wrong."""
        aircraft, conditions, now_s = self.situation.aircraft, self.situation.conditions, self.situation.now_s
        if self._follower and conditions & {Condition.POSITION_JUMPED, Condition.OFF_PATH}:
            # The old setpoint would pull the aircraft across the gap.
            self._follower = PathFollower(aircraft.pose, self._follower.speed_m_s)
        if self.phase is Phase.RETURNING and self._is_handed_over and aircraft.mode is Mode.LAND:
            self._hand_over(Phase.LANDING, "PX4 is landing")
        # Until a request sent just before has had time to take effect, its mode is no surprise.
        if self._modes[:1] == (aircraft.mode,) and (
            self.phase in _HANDOVERS or now_s - self._handover_asked_s > _HEARTBEAT_LAG_S
        ):
            self._modes, self._obeyed_s = (aircraft.mode,), now_s
        # PX4 leaves Land as it disarms, but the heartbeat that says so comes up to a second later.
        disarming = self._is_handed_over and now_s - self._obeyed_s < _HEARTBEAT_LAG_S

        if not aircraft.armed and not (self._may_arm and self.phase is Phase.ENGAGING):
            self._follower = None
            if now_s - self._phase_began_s > _ARMING_IN_TRANSIT_S:
                self._has_begun = False
                self.situation.overridden.clear()
                self._enter(Phase.ON_GROUND, "Landed" if self.phase in _HANDOVERS else "The aircraft has disarmed")
        elif self.phase is Phase.RELEASED or (disarming and aircraft.mode not in self._modes):
            return
        elif Condition.STATION_STALLED in conditions and self.phase not in _HANDOVERS:
            # Named first, since it causes the stale telemetry and the failsafe that are found with it.
            self._release(Condition.STATION_STALLED.words)
        elif aircraft.armed and aircraft.mode not in self._modes:
            self._release(f"PX4 changed to {aircraft.mode.value.title()} mode: a failsafe, or the radio pilot")
        elif cause := worst(conditions, Effect.RELEASE):
            # Land and Return need no stream, so they go on being requested over a failing link.
            if self.phase in _HANDOVERS:
                self._follower = None
            else:
                self._release(cause.words)
        elif self.phase is not Phase.LANDING and (cause := worst(conditions, Effect.LAND)):
            self._hand_over(Phase.LANDING, cause.words)
        elif cause := self._cause_to_hold():
            self._hold(cause.words)

    def _cause_to_hold(self) -> Condition | None:
        conditions = self.situation.conditions
        if self.phase is Phase.RETRACING:  # What the pilot came home from must not stop them coming home.
            return worst(conditions - self._known_at_retrace, Effect.ABORT)
        return worst(conditions, Effect.PAUSE) if self.phase in TO_THE_PHOTO else None

    def _progress(self) -> Request | None:
        """Carries the phase on, and returns what PX4 has still to be asked for."""
        if self._last_action == (Action.KILL, Progress.PENDING):
            return Request.KILL
        if self.phase in _HANDOVERS:
            return self._progress_handover()
        if self._follower is None:
            return None
        aircraft, in_phase_s = self.situation.aircraft, self.situation.now_s - self._phase_began_s
        if aircraft.mode is Mode.OFFBOARD and aircraft.armed:
            self._steer(self._follower)
        elif in_phase_s > _PATIENCE_S:
            self._release(f"PX4 refused {'to arm' if aircraft.mode is Mode.OFFBOARD else 'Offboard mode'}")
        elif in_phase_s > _STREAM_BEFORE_OFFBOARD_S or self.phase is Phase.HOLDING:
            return Request.ARM if aircraft.mode is Mode.OFFBOARD else Request.OFFBOARD
        return None

    def _last_word(self) -> Request | None:
        """A stalled link delivers its queue when it clears, and PX4 then returns to Offboard and obeys the newest."""
        link_failed = worst(self.situation.conditions) is Condition.NO_TELEMETRY
        # After a stall of our own, PX4 has left Offboard, and any setpoint would bring it back.
        return Request.STOP if link_failed and Condition.STATION_STALLED not in self.situation.conditions else None

    def _steer(self, follower: PathFollower) -> None:
        situation, airspace = self.situation, self.situation.airspace
        if self.phase is Phase.HOLDING or not (airspace and situation.trail):
            return
        aircraft, flying = situation.aircraft, situation.mission.flight
        if self.phase is Phase.ENGAGING:
            must_climb = airspace.height_m(follower.pose) < situation.mission.fence.floor_m
            top = replace(follower.pose, down_m=airspace.takeoff.down_m - flying.takeoff_height_m)
            follower.path = airspace.confine([top if must_climb else follower.pose], follower.pose)
            self._enter(Phase.TAKING_OFF, "Climbing" if must_climb else "Steadying")
        elif (
            self.phase is Phase.TAKING_OFF and follower.has_finished and follower.pose.distance_to(aircraft.pose) < 0.7
        ):
            self._enter(Phase.NAVIGATING, "Waiting for the first plan")
        elif self.phase is Phase.NAVIGATING:
            if situation.now_s > self._plan_expires_s or airspace.would_coast_out(aircraft.pose, aircraft.velocity_m_s):
                follower.path = []
        elif self.phase is Phase.RETRACING and follower.has_finished:
            if follower.path:
                self._hold("Above the takeoff point")
            else:
                follower.path, follower.turns_first = situation.trail.way_home(follower.pose), True
                follower.speed_m_s = min(flying.speed_m_s, RETRACE_SPEED_M_S)

    def _progress_handover(self) -> Request | None:
        follower, situation = self._follower, self.situation
        if self._is_handed_over:
            self._follower = None
            return None
        request = Request(_HANDOVERS[self.phase])
        if request is Request.RETURN and situation.now_s - self._phase_began_s > _PATIENCE_S and follower:
            self._hold("PX4 refused to return")
            return None
        if follower is None or Condition.POSITION_LOST in situation.conditions:
            return request
        if Condition.LAND_FLIES_AWAY in situation.conditions:
            # Descend in Offboard instead. Land is safe once the ground has stopped the aircraft.
            follower.path, follower.speed_m_s = [replace(follower.pose, down_m=follower.pose.down_m + 2)], _DESCENT_M_S
            if follower.pose.down_m - situation.aircraft.pose.down_m > 1:
                return request
            return Request.OFFBOARD if situation.aircraft.mode is not Mode.OFFBOARD else None
        # Asked at speed, Land overshoots and comes back.
        return request if follower.at_rest else None

    def _take_control(self) -> None:
        """Brakes in Offboard. If the stream was off, it starts again from the measured position."""
        aircraft, speed_m_s = self.situation.aircraft, self.situation.mission.flight.speed_m_s
        self._follower = follower = self._follower or PathFollower(aircraft.pose, speed_m_s, aircraft.velocity_m_s)
        follower.path, follower.speed_m_s, follower.turns_first = [], speed_m_s, False
        self._modes = Mode.OFFBOARD, aircraft.mode, *self._modes[:1]

    def _hold(self, reason: str, outcome: Outcome = Outcome.ABORTED) -> None:
        if self.situation.is_airborne:
            self._take_control()
            self._end(Phase.HOLDING, reason, outcome)
        else:  # Held on the ground, PX4 would keep its motors running. Land disarms it.
            self._hand_over(Phase.LANDING, reason)

    def _hand_over(self, phase: Phase, reason: str) -> None:
        if self._follower or (Condition.LAND_FLIES_AWAY in self.situation.conditions and self.situation.is_airborne):
            self._take_control()
        self._modes = _HANDOVERS[phase], self.situation.aircraft.mode, Mode.OFFBOARD
        self._end(phase, reason)

    def _release(self, reason: str) -> None:
        self._follower, self._modes = None, ()
        self._end(Phase.RELEASED, reason)

    def _end(self, phase: Phase, reason: str, outcome: Outcome = Outcome.ABORTED) -> None:
        self.outcome = self.outcome or outcome
        self._enter(phase, reason)

    def _enter(self, phase: Phase, reason: str) -> None:
        self.phase, self.reason, self._phase_began_s = phase, reason, self.situation.now_s
        self._requested_s = -math.inf
