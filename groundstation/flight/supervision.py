"""Supervisors' latches and links."""

from collections.abc import Mapping

from groundstation.flight.conditions import PERSON_SILENCE_S, Condition, holding


class Supervision:
    def __init__(self) -> None:
        self.latched_by: set[str] = set()
        self.heard_s: float | None = None
        """Of the supervisor who has been silent longest, among those whom the flight waits for."""
        self._tested: set[str] = set()
        self._present: set[str] = set()
        self._silent: set[str] = set()
        self._dismissed: set[str] = set()

    @property
    def has_absentees(self) -> bool:
        return bool(self._silent)

    def conditions(self, now_s: float, heard_s: Mapping[str, float], on_ground: bool) -> set[Condition]:
        self._present = {name for name, time_s in heard_s.items() if now_s - time_s <= PERSON_SILENCE_S}
        self._dismissed -= self._present
        self._silent = heard_s.keys() - self._present - self._dismissed
        self.heard_s = min((heard_s[name] for name in self._present | self._silent), default=None)
        checks = {
            Condition.SUPERVISOR_LATCH: self.latched_by,
            Condition.SUPERVISOR_SILENT: self._silent,
            Condition.ABORT_UNTESTED: on_ground and self._present - self._tested,
        }
        return holding(checks)

    def abort(self, supervisor: str, on_ground: bool) -> None:
        """A supervisor's first press on the ground is their test. Every other latches."""
        if supervisor in self._tested or not on_ground:
            self.latched_by.add(supervisor)
        self._tested.add(supervisor)

    def release(self, supervisor: str | None) -> str | None:
        """A supervisor releases their own latch; the pilot goes on without those who are silent."""
        if supervisor is None and not self._silent:
            return "Every supervisor is connected, and only they can release their abort"
        if supervisor is None:
            self.latched_by -= self._silent
            self._dismissed |= self._silent
        elif supervisor in self.latched_by:
            self.latched_by.remove(supervisor)
        else:
            return "You hold no abort"
        return None
