"""Asks PX4 for things, and tells a mode that was asked for from a failsafe or a takeover."""

import math

from groundstation.messages import Mode, Request

_REQUEST_PERIOD_S = 0.5
_REPORT_LAG_S = 1.5
"""The heartbeat, which alone tells of arming, comes once a second."""


class ModeWatch:
    def __init__(self) -> None:
        self.wanted: Mode | None = None
        self.is_obeyed = False
        self.requests = 0
        """Sent since the mode was last chosen."""
        self._tolerated: set[Mode | None] = set()
        self._requested_s = self._handover_asked_s = self._obeyed_s = -math.inf

    def want(self, mode: Mode | None, reported: Mode) -> None:
        """Until PX4 obeys, it may stay as it is, or take up what was asked of it before."""
        self._tolerated = {reported, self.wanted, Mode.OFFBOARD}
        self.wanted, self.is_obeyed, self.requests, self._requested_s = mode, False, 0, -math.inf

    def observe(self, reported: Mode, now_s: float) -> None:
        # A Land or Return that was sent just before an abort may yet take effect.
        is_settled = self.wanted is not Mode.OFFBOARD or now_s - self._handover_asked_s > _REPORT_LAG_S
        if reported is self.wanted and is_settled:
            self.is_obeyed, self._tolerated, self._obeyed_s = True, set(), now_s

    def is_surprising(self, reported: Mode) -> bool:
        return reported is not self.wanted and reported not in self._tolerated

    def may_be_disarming(self, now_s: float) -> bool:
        """PX4 leaves Land or Return as it disarms, and says that it has disarmed only later."""
        return self.wanted is not Mode.OFFBOARD and self.is_obeyed and now_s - self._obeyed_s < _REPORT_LAG_S

    def ration(self, request: Request | None, now_s: float) -> Request | None:
        if request is None or now_s - self._requested_s < _REQUEST_PERIOD_S:
            return None
        self.requests, self._requested_s = self.requests + 1, now_s
        if request in (Request.LAND, Request.RETURN):
            self._handover_asked_s = now_s
        return request
