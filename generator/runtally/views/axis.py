"""Axes: round ticks, and a time axis that folds long idle gaps. Positions run from 0 to 1."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from runtally.units import duration

_STEPS = (
    0.01,
    0.02,
    0.05,
    0.1,
    0.2,
    0.5,
    1,
    2,
    5,
    10,
    15,
    30,
    60,
    120,
    300,
    600,
    900,
    1800,
    3600,
    7200,
    10_800,
    21_600,
    43_200,
)
_SHORTEST_FOLD = 60
_MOST_FOLDS = 20
_TICKS = 8
# Labels must be this far apart, on a wide screen and on a narrow one.
_WIDE, _NARROW = 0.075, 0.27


class Tick(NamedTuple):
    """A tick that is not `major` is left out on a narrow screen."""

    position: float
    text: str
    major: bool = True


class Fold(NamedTuple):
    start: float
    end: float
    seconds: float


class _Stretch(NamedTuple):
    start: float
    end: float
    position: float


@dataclass(frozen=True)
class TimeAxis:
    stretches: tuple[_Stretch, ...]
    scale: float

    @classmethod
    def covering(cls, spans: Iterable[tuple[float, float]], fold: bool = True) -> "TimeAxis":
        """An axis from zero to the last end. A gap of over a minute and a tenth of the busy time is folded."""
        busy = [[0.0, 0.0]]
        for start, end in sorted(spans):
            if start <= busy[-1][1]:
                busy[-1] = [min(busy[-1][0], start), max(busy[-1][1], end)]
            else:
                busy.append([start, end])
        shortest = max(_SHORTEST_FOLD, sum(end - start for start, end in busy) / 10) if fold else math.inf
        gaps = sorted(((busy[i][0] - busy[i - 1][1], i) for i in range(1, len(busy))), reverse=True)
        cuts = sorted(index for length, index in gaps[:_MOST_FOLDS] if length > shortest)
        pieces = [
            (busy[first][0], busy[last - 1][1]) for first, last in zip([0, *cuts], [*cuts, len(busy)], strict=True)
        ]
        width = min(0.014, 0.2 / max(len(cuts), 1))
        scale = (1 - width * len(cuts)) / (sum(end - start for start, end in pieces) or 1)
        stretches, position = [], 0.0
        for start, end in pieces:
            stretches.append(_Stretch(start, end, position))
            position += (end - start) * scale + width
        return cls(tuple(stretches), scale)

    def position(self, seconds: float) -> float:
        index = max(bisect_right(self.stretches, (seconds, math.inf)) - 1, 0)
        stretch = self.stretches[index]
        return stretch.position + (min(max(seconds, stretch.start), stretch.end) - stretch.start) * self.scale

    @property
    def folds(self) -> list[Fold]:
        pairs = zip(self.stretches, self.stretches[1:], strict=False)
        return [Fold(self.position(before.end), after.position, after.start - before.end) for before, after in pairs]

    @property
    def ticks(self) -> list[Tick]:
        step = time_step(1 / self.scale / _TICKS)
        times: list[float] = []
        for start, end, _ in self.stretches:
            inside = [n * step for n in range(math.ceil(start / step), math.floor(end / step + 1e-9) + 1)]
            # A wide stretch that holds no round time is labelled at its start.
            times += inside or [start] * ((end - start) * self.scale > _WIDE)
        return spaced(Tick(self.position(time), time_label(time, step)) for time in times)


def time_step(at_least: float) -> float:
    return next((step for step in _STEPS if step >= at_least), None) or 86_400 * round_step(at_least / 86_400, 1)


def time_label(seconds: float, step: float) -> str:
    """A round time with its units, such as 30s, 1m30s or 2h15m."""
    if seconds < 0:
        return "−" + time_label(-seconds, step)
    if seconds < 60:
        return f"{round(seconds, 2):g}s" if seconds else "0"
    if step < 1 and seconds < 3600:
        return duration(seconds).replace(" ", "")
    whole = round(seconds)
    parts = [(whole // 86_400, "d"), (whole // 3600 % 24, "h"), (whole // 60 % 60, "m"), (whole % 60, "s")]
    shown = [f"{number}{unit}" for number, unit in parts if number]
    return "".join(shown[: 2 if step >= 60 else 3])


def spaced(ticks: Iterable[Tick]) -> list[Tick]:
    """The ticks whose labels do not collide."""
    kept: list[Tick] = []
    last_major = -1.0
    for tick in ticks:
        if not kept or tick.position - kept[-1].position >= max(_WIDE, 0.011 * len(tick.text)):
            is_major = tick.position - last_major >= _NARROW
            kept.append(tick._replace(major=is_major))
            last_major = tick.position if is_major else last_major
    return kept


def round_step(at_least: float, smallest: float = 0) -> float:
    """The smallest of 1, 2 and 5 times a power of ten that is `at_least` so much."""
    at_least = max(at_least, smallest) or 1
    power = 10.0 ** math.floor(math.log10(at_least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= at_least * (1 - 1e-9))


def ticks_to(highest: float, step: float) -> list[float]:
    """From zero to the first multiple of `step` that reaches `highest`."""
    return [n * step for n in range(max(math.ceil(highest / step - 1e-9), 1) + 1)]
