"""Where things go on a chart, in percent of its frame, so that it fits any screen."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from hpnet.policy.promises import percent


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    @classmethod
    def spanning(cls, title: str, low: float, high: float, *, counts: bool = False) -> Self:
        """From round number to round number in about five steps. Rates, unless `counts`."""
        least = 1 if counts else 0.001
        rough = max((high - low) / 5, least)
        unit = 10 ** math.floor(math.log10(rough))
        step = next(unit * n for n in (1, 2, 5, 10) if unit * n >= rough * (1 - 1e-9))
        last = max(math.ceil(high / step - 1e-9), 1)
        first = min(math.floor(low / step + 1e-9), last - 1)
        values = [step * n for n in range(first, last + 1)]
        ticks = [(value, f"{value:,.0f}" if counts else percent(value)) for value in values]
        return cls(title, values[0], values[-1], ticks)

    def place(self, value: float) -> float:
        return round(100 * (float(value) - self.low) / (self.high - self.low), 2)


@dataclass(frozen=True)
class Line:
    name: str
    style: str
    x: Iterable[float]
    y: Iterable[float]


@dataclass(frozen=True)
class Rule:
    name: str
    at: float


@dataclass(frozen=True, kw_only=True)
class Chart:
    x: Axis
    y: Axis
    lines: Sequence[Line] = ()
    bars: Sequence[tuple[float, float, int]] = ()
    """Each one's left edge, right edge and height."""
    point: tuple[float, float] | None = None
    """Where the policy in force lies."""
    level: Rule | None = None
    upright: Rule | None = None

    def points(self, line: Line) -> str:
        pairs = zip(line.x, line.y, strict=True)
        return " ".join(f"{self.x.place(x):g},{100 - self.y.place(y):g}" for x, y in pairs)
