"""A mission's goals in turn, and the stay at each: come to rest, take the photo, wait out the hold time."""

import math
from collections.abc import Sequence

from groundstation.mission.schema import Goal

_PHOTO_PATIENCE_S = 10.0


class Round:
    def __init__(self, goals: Sequence[Goal]) -> None:
        self._goals = goals
        self.index = 0
        self.arrival_words = ""
        self._arrived_s = -math.inf
        self._has_asked = self._has_photo = False

    @property
    def is_at_last(self) -> bool:
        return self.index == len(self._goals) - 1

    def arrive(self, now_s: float, words: str) -> None:
        self._arrived_s, self.arrival_words, self._has_asked, self._has_photo = now_s, words, False, False

    def ask_for_photo(self) -> bool:
        """True once for each arrival."""
        has_asked, self._has_asked = self._has_asked, True
        return not has_asked

    def take_photo(self, goal: int) -> None:
        self._has_photo |= self._has_asked and goal == self.index

    def photo_has_failed(self, now_s: float) -> bool:
        return not self._has_photo and now_s - self._arrived_s > _PHOTO_PATIENCE_S

    def may_leave(self, now_s: float) -> bool:
        return self._has_photo and now_s - self._arrived_s >= self._goals[self.index].hold_s
