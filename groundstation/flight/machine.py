"""The flight state machine. Takeoff and abort happen inside Offboard, so they work without GPS."""

import math
from dataclasses import dataclass

from groundstation.flight import actions, steering
from groundstation.flight.actions import FLIGHT_ACTIONS, TO_THE_PHOTO
from groundstation.flight.approval import LegApproval
from groundstation.flight.conditions import Condition, Effect, by_severity, worst
from groundstation.flight.modes import ModeWatch
from groundstation.flight.path import PathFollower
from groundstation.flight.round import Round
from groundstation.flight.situation import Situation
from groundstation.messages import Action, Mode, Outcome, Phase, Progress, Request, Setpoint, Status, Telemetry
from groundstation.mission.schema import Mission
from planner.interface import Plan, Pose, Verdict, Waypoint

PLAN_LIFETIME_S = 4.0
_STREAM_BEFORE_OFFBOARD_S = 1.0
_PATIENCE_S = 8.0
_UNWATCHED_REQUESTS = 3
_ARMING_IN_TRANSIT_S = 2.5
_HANDOVERS = {Phase.LANDING: Mode.LAND, Phase.RETURNING: Mode.RETURN}


@dataclass(frozen=True)
class Output:
    setpoint: Setpoint | None = None
    request: Request | None = None
    wants_photo: bool = False


class Flight:
    """Call `tick` at 20 Hz or more, and send what it returns, once."""

    def __init__(self, mission: Mission) -> None:
        self.situation = Situation(mission)
        self.phase, self.reason = Phase.ON_GROUND, ""
        self.outcome: Outcome | None = None
        self.attempt = 0
        self.round, self._approval = Round(mission.goals), LegApproval()
        self._has_begun = self._may_arm = self._is_climbing = self._awaits_confirmation = False
        self._phase_began_s = self._plan_expires_s = self._commanded_s = -math.inf
        self._last_action: tuple[Action, Progress] | None = None
        self._follower: PathFollower | None = None
        """Setpoints are streamed exactly while there is one."""
        self._modes = ModeWatch()
        self._waiting_abort: str | None = None
        self._known_at_retrace: set[Condition] = set()

    @property
    def wants_plans(self) -> bool:
        return self.phase is Phase.NAVIGATING and not self._approval.proposed

    def status(self) -> Status:
        airspace, is_blocked = self.situation.airspace, self._follower and self._follower.is_blocked
        return Status(
            phase=self.phase,
            reason=f"Held back by the range guard. {self.reason}" if is_blocked else self.reason,
            outcome=self.outcome,
            checks=tuple(condition.check for condition in by_severity(self.situation.conditions)),
            actions=tuple(action for action in FLIGHT_ACTIONS if self._refusal(action) is None),
            last_action=self._last_action,
            takeoff=airspace.takeoff if airspace else None,
            path=tuple(self._follower.path) if self._follower else (),
            flown_m=airspace.flown_m if airspace else 0.0,
            goal=self.round.index,
            proposed_leg=tuple(self._approval.proposed),
            leg_number=self._approval.number,
            time_left_s=self.situation.time_left_s,
        )

    def command(self, action: Action, by: str = "The pilot", leg: int = 0, nudge: Waypoint | None = None) -> str | None:
        """Returns why it was refused, or None."""
        refusal = self._refusal(action)
        if not refusal and action is Action.APPROVE and leg != self._approval.number:
            refusal = "Another leg is proposed now: look again"
        elif not refusal and action is Action.NUDGE and self._follower:
            refusal = steering.nudge(self._follower, self.situation, nudge)
        if refusal:
            return refusal
        self._last_action, self._commanded_s = (action, Progress.PENDING), self.situation.now_s
        reason = f"{by} pressed {action.value.title()}"
        match action:
            case Action.START | Action.RESUME:
                # Told that "probably here" is wrong, the same navigator searches on.
                trail = self.situation.trail
                if not (self._awaits_confirmation and trail and trail.is_sound):
                    self.attempt += 1
                if action is Action.START:
                    self.round.index = 0
                self.outcome, self._has_begun = None, True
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
            case Action.APPROVE if self._follower:
                self._approval.approve(self._follower)
                self.reason = "Flying the approved leg"
            case Action.CONFIRM:
                self._arrive(f"{by} confirmed the place")
        return None

    def follow(self, plan: Plan, captured_at: Pose) -> None:
        if self.phase is not Phase.NAVIGATING:
            return
        assert self.situation.airspace and self._follower
        if plan.verdict is Verdict.ARRIVED:
            self._arrive(plan.reason)
        elif plan.verdict is not Verdict.FLYING:
            self._hold(plan.reason, Outcome(plan.verdict))
            self._awaits_confirmation = self.outcome is Outcome.PROBABLY_HERE
        elif (path := self.situation.airspace.path_for(plan, captured_at, self._follower.pose)) is None:
            self._hold(Condition.WILD_PLAN.words)
        else:
            is_fenced = self.situation.airspace.holds_back(plan, captured_at, path)
            self._propose(path, "Held back by the fence. " * is_fenced + plan.reason)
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
        request = self._modes.ration(self._progress() or (self._last_word() if was_streaming else None), now_s)
        self._judge_last_action()
        if self._follower is None:
            return Output(None, request)
        is_unguarded = self.phase is Phase.LANDING or (self.phase is Phase.TAKING_OFF and self._is_climbing)
        setpoint = self._follower.advance(elapsed_s, None if is_unguarded else self.situation.guard)
        is_still = self.phase is Phase.AT_GOAL and self._follower.at_rest and actions.is_still(self.situation)
        return Output(setpoint, request, is_still and self.round.ask_for_photo())

    def _propose(self, path: list[Pose], reason: str) -> None:
        assert self._follower
        if self.situation.needs_approval:
            self._approval.offer(path, self._follower)
        else:
            self._approval.reset()
            self._follower.path = path
        self.reason = "Waiting for the pilot to approve the next leg" if self._approval.proposed else reason

    def _refusal(self, action: Action) -> str | None:
        if (
            action is Action.ABORT
            and self.phase in _HANDOVERS
            and self._modes.is_surprising(self.situation.aircraft.mode)
        ):
            return actions.NOT_IN_CONTROL
        if refusal := actions.refusal(action, self.phase, self.situation, self._has_begun):
            return refusal
        if action is Action.APPROVE and not self._approval.proposed:
            return "No leg is waiting"
        return "There is no place to confirm" if action is Action.CONFIRM and not self._awaits_confirmation else None

    def _judge_last_action(self) -> None:
        if self._last_action and self._last_action[1] is not Progress.DONE:
            action = self._last_action[0]
            if actions.is_done(action, self.phase, self.situation):
                self._last_action = action, Progress.DONE
            elif self.situation.now_s - self._commanded_s > _PATIENCE_S:
                self._last_action = action, Progress.FAILED

    def _react(self) -> None:
        """Answers what has gone wrong."""
        aircraft, conditions, now_s = self.situation.aircraft, self.situation.conditions, self.situation.now_s
        if self._follower and conditions & {Condition.POSITION_JUMPED, Condition.OFF_PATH}:
            # The old setpoint would pull the aircraft across the gap.
            self._follower = PathFollower(aircraft.pose, self._follower.speed_m_s)
        if self.phase is Phase.RETURNING and self._modes.is_obeyed and aircraft.mode is Mode.LAND:
            self._hand_over(Phase.LANDING, "PX4 is landing")
        self._modes.observe(aircraft.mode, now_s)

        if not aircraft.armed and not (self._may_arm and self.phase is Phase.ENGAGING):
            self._follower = None
            if now_s - self._phase_began_s > _ARMING_IN_TRANSIT_S:
                self._has_begun = False
                self.situation.overridden.clear()
                self._enter(Phase.ON_GROUND, "Landed" if self.phase in _HANDOVERS else "The aircraft has disarmed")
        elif self.phase is Phase.RELEASED:
            return
        elif Condition.STATION_STALLED in conditions and self._modes.wanted is Mode.OFFBOARD:
            # Named first, since it causes the stale telemetry and the failsafe that are found with it.
            self._release(Condition.STATION_STALLED.words)
        elif self._modes.is_surprising(aircraft.mode):
            if not self._modes.may_be_disarming(now_s):
                self._release(f"PX4 changed to {aircraft.mode.value.title()} mode: a failsafe, or the radio pilot")
        elif cause := worst(conditions, Effect.RELEASE):
            if self._modes.wanted is not Mode.OFFBOARD:  # Land and Return need no stream.
                self._follower = None
            else:
                self._release(cause.words)
        elif self.phase is not Phase.LANDING and (cause := worst(conditions, Effect.LAND)):
            self._hand_over(Phase.LANDING, cause.words)
        elif reason := self._reason_to_hold():
            self._hold(reason)

    def _reason_to_hold(self) -> str | None:
        conditions, cause = self.situation.conditions, None
        if self.phase is Phase.RETRACING:  # What the pilot came home from must not stop them coming home.
            cause = worst(conditions - self._known_at_retrace, Effect.ABORT)
        elif self.phase in TO_THE_PHOTO:
            cause = worst(conditions, Effect.PAUSE)
        elif self._waiting_abort and self._refusal(Action.ABORT) is None:
            return self._waiting_abort
        return cause.words if cause else None

    def _progress(self) -> Request | None:
        """Carries the phase on, and returns what PX4 has still to be asked for."""
        if self._last_action == (Action.KILL, Progress.PENDING):
            return Request.KILL
        if self._modes.wanted in _HANDOVERS.values() and self.phase in _HANDOVERS:
            return self._progress_handover()
        if self._follower is None:
            return None
        aircraft, in_phase_s = self.situation.aircraft, self.situation.now_s - self._phase_began_s
        if aircraft.mode is Mode.OFFBOARD and aircraft.armed:
            self._steer(self._follower)
        elif in_phase_s > _PATIENCE_S:
            self._release(f"PX4 refused {'to arm' if aircraft.mode is Mode.OFFBOARD else 'Offboard mode'}")
        elif in_phase_s > _STREAM_BEFORE_OFFBOARD_S or self.phase in (Phase.HOLDING, Phase.LANDING):
            return Request.ARM if aircraft.mode is Mode.OFFBOARD else Request.OFFBOARD
        return None

    def _last_word(self) -> Request | None:
        """A stalled link delivers its queue when it clears, and PX4 then returns to Offboard and obeys the newest."""
        link_failed = worst(self.situation.conditions) is Condition.NO_TELEMETRY
        # After a stall of our own, PX4 has left Offboard, and any setpoint would bring it back.
        return Request.STOP if link_failed and Condition.STATION_STALLED not in self.situation.conditions else None

    def _steer(self, follower: PathFollower) -> None:
        situation, aircraft = self.situation, self.situation.aircraft
        match self.phase:
            case Phase.ENGAGING:
                self._is_climbing = steering.begin_climb(follower, situation)
                self._enter(Phase.TAKING_OFF, "Climbing" if self._is_climbing else "Steadying")
            case Phase.TAKING_OFF if not self._approval.proposed and steering.climb(follower, situation):
                way = steering.way_inside(follower, situation)
                self._is_climbing, follower.turns_first = False, bool(way)
                if way:
                    self._propose(way, "Coming back inside the fence")
                else:
                    self._enter(Phase.NAVIGATING, "Waiting for the first plan")
            case Phase.NAVIGATING if situation.airspace:
                has_expired = situation.now_s > self._plan_expires_s and not self._approval.is_flying
                if has_expired or situation.airspace.would_coast_out(aircraft.pose, aircraft.velocity_m_s):
                    follower.path = []
            case Phase.AT_GOAL if self.round.photo_has_failed(situation.now_s):
                self._hold("The photo on arrival could not be taken")
            case Phase.AT_GOAL if self.round.may_leave(situation.now_s):
                self._leave_goal()
            case Phase.RETRACING if follower.has_finished and follower.path:
                self._hold("Above the takeoff point")
            case Phase.RETRACING if follower.has_finished:
                steering.begin_retrace(follower, situation)
            case Phase.LANDING if steering.descend(follower, situation):
                follower.path = []
                self._modes.want(Mode.LAND, aircraft.mode)

    def _arrive(self, reason: str) -> None:
        self._take_control()
        self.outcome = None
        self.round.arrive(self.situation.now_s, reason)
        self._enter(Phase.AT_GOAL, reason)

    def _leave_goal(self) -> None:
        if not self.round.is_at_last:
            self.round.index, self.attempt = self.round.index + 1, self.attempt + 1
            self._enter(Phase.NAVIGATING, "Waiting for the first plan")
            return
        reason, then = self.round.arrival_words, self.situation.mission.flight.on_arrival
        self._hold(reason, Outcome.ARRIVED)
        if then != "hold":
            refusal = self.command(Action(then))
            self.reason = f"{reason}. It cannot {then}: {refusal}" if refusal else reason

    def _progress_handover(self) -> Request | None:
        follower, request = self._follower, Request(_HANDOVERS[self.phase])
        is_overdue = self.situation.now_s - self._phase_began_s > _PATIENCE_S
        if self._modes.is_obeyed:
            self._follower = None
        elif follower is None:
            # Outside Offboard, or without telemetry, a takeover looks like a lost request: so ask only briefly.
            if self._modes.requests < _UNWATCHED_REQUESTS:
                return request
            if is_overdue:
                self._release(f"PX4 did not confirm {request.value.title()}")
        elif request is Request.RETURN and is_overdue:
            self._hold("PX4 refused to return")
        elif follower.at_rest or Condition.POSITION_LOST in self.situation.conditions:
            return request  # Asked at speed, Land would overshoot and come back.
        return None

    def _take_control(self) -> None:
        """Brakes in Offboard. If the stream was off, it starts again from the measured position."""
        aircraft, speed_m_s = self.situation.aircraft, self.situation.mission.flight.speed_m_s
        self._follower = follower = self._follower or PathFollower(aircraft.pose, speed_m_s, aircraft.velocity_m_s)
        follower.path, follower.speed_m_s, follower.turns_first = [], speed_m_s, False
        self._modes.want(Mode.OFFBOARD, aircraft.mode)

    def _hold(self, reason: str, outcome: Outcome = Outcome.ABORTED) -> None:
        is_hand_flown = self.situation.aircraft.mode not in (Mode.OFFBOARD, *_HANDOVERS.values())
        if not self.situation.is_airborne:  # Held on the ground, PX4 would keep its motors running. Land disarms it.
            self._hand_over(Phase.LANDING, reason)
        elif is_hand_flown and not self._modes.requests:
            self._release(reason)
        elif self.phase in _HANDOVERS and worst(self.situation.conditions, Effect.RELEASE):
            self._waiting_abort = reason  # There is no position to hold until telemetry is back.
        else:
            self._take_control()
            self._end(Phase.HOLDING, reason, outcome)

    def _hand_over(self, phase: Phase, reason: str) -> None:
        conditions = self.situation.conditions
        descends_in_offboard = (
            Condition.LAND_FLIES_AWAY in conditions
            and Condition.POSITION_LOST not in conditions
            and self.situation.is_airborne
        )
        if self._follower or descends_in_offboard:
            self._take_control()
        if not descends_in_offboard:
            self._modes.want(_HANDOVERS[phase], self.situation.aircraft.mode)
        self._end(phase, reason)

    def _release(self, reason: str) -> None:
        self._follower = None
        self._modes.want(None, self.situation.aircraft.mode)
        self._end(Phase.RELEASED, reason)

    def _end(self, phase: Phase, reason: str, outcome: Outcome = Outcome.ABORTED) -> None:
        self.outcome = self.outcome or outcome
        self._enter(phase, reason)

    def _enter(self, phase: Phase, reason: str) -> None:
        self.phase, self.reason, self._phase_began_s, self._waiting_abort = phase, reason, self.situation.now_s, None
        self._awaits_confirmation &= phase is Phase.HOLDING
        self._approval.reset()
