from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.uint8]


@dataclass(frozen=True)
class Guidance:
    words: str
    """What to do next, or what was found."""
    share_done: float
    settings: dict[str, Any] = field(default_factory=dict)
    """Keys of a mission's camera section. Empty until the result can be trusted."""
    seen: tuple[tuple[float, float], ...] = ()
    """Where the pattern has been, as shares of the picture's width and height."""


class Calibration(Protocol):
    def pattern(self, now_s: float) -> Grey:
        """What the screen shows. Call it as the screen is painted."""

    def look(self, picture: Grey, received_s: float) -> Guidance: ...
