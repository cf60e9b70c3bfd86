"""What a benchmark reports."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch

Report = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = "s"
    baseline: float | None = None
    details: dict[str, float | str] = field(default_factory=dict)

    @property
    def words(self) -> str:
        speedup = [f"{self.baseline / self.value:.2f}x the baseline's {self.baseline:.3g} s"] if self.baseline else []
        details = [
            f"{key} {each:.3g}" if isinstance(each, float) else f"{key} {each}" for key, each in self.details.items()
        ]
        return ", ".join([f"{self.value:.4g} {self.unit}", *speedup, *details])


@dataclass(frozen=True)
class Findings:
    results: list[Figure]
    warnings: list[str]
    threads: int = field(default_factory=torch.get_num_threads)
