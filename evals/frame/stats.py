"""Estimates that carry their denominator and a 95% interval."""

import random
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from statistics import NormalDist, fmean, quantiles
from typing import Self

Z = NormalDist().inv_cdf(0.975)
RESAMPLES = 1000


@dataclass(frozen=True)
class Rate:
    """How many of how many, with Wilson's score interval."""

    count: int
    total: int

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> Self:
        listed = list(outcomes)
        return cls(sum(listed), len(listed))

    @property
    def value(self) -> float:
        return self.count / self.total if self.total else float("nan")

    @property
    def interval(self) -> tuple[float, float]:
        if not self.total:
            return 0.0, 1.0
        centre = self.count + Z * Z / 2
        spread = Z * sqrt(self.count * (1 - self.value) + Z * Z / 4)
        low, high = ((centre + side * spread) / (self.total + Z * Z) for side in (-1, 1))
        # At either end, rounding can leave the interval a hair short of the value.
        return max(0.0, min(low, self.value)), min(1.0, max(high, self.value))

    def __str__(self) -> str:
        if not self.total:
            return "0/0"
        low, high = self.interval
        return f"{self.count}/{self.total}, {self.value:.1%} ({100 * low:.1f}–{100 * high:.1f})"


@dataclass(frozen=True)
class Mean:
    """A mean, with a percentile bootstrap interval that is the same on every run."""

    values: tuple[float, ...]

    @classmethod
    def of(cls, values: Iterable[float]) -> Self:
        return cls(tuple(sorted(values)))

    @property
    def total(self) -> int:
        return len(self.values)

    @property
    def value(self) -> float:
        return fmean(self.values) if self.values else float("nan")

    @cached_property
    def interval(self) -> tuple[float, float]:
        if len(set(self.values)) < 2:
            return self.value, self.value
        draw = random.Random(0).choices
        cuts = quantiles((fmean(draw(self.values, k=self.total)) for _ in range(RESAMPLES)), n=40)
        return min(cuts[0], self.value), max(cuts[-1], self.value)

    def __str__(self) -> str:
        if not self.values:
            return "n=0"
        low, high = self.interval
        return f"{self.value:.2f} ({low:.2f}–{high:.2f}), n={self.total}"


Estimate = Rate | Mean
