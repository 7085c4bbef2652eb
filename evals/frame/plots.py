"""Plots of estimates with their intervals, drawn as PNG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from .stats import Estimate, Rate

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#777777")
Series = Mapping[str, Sequence[Estimate]]


def _errors(estimates: Sequence[Estimate]) -> list[list[float]]:
    return [[abs(one.interval[side] - one.value) for one in estimates] for side in (0, 1)]


def _scale(axis: Axis, series: Series) -> bool:
    """Shows rates as percentages, and says whether these are rates."""
    rates = all(isinstance(one, Rate) for estimates in series.values() for one in estimates)
    if rates:
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
        axis.set_ticks([0, 0.5, 1])
    axis.grid(color="#e5e5e5")
    return rates


@dataclass(frozen=True)
class Bars:
    """A panel of horizontal bars: each series has one estimate for each label."""

    title: str
    labels: Sequence[str]
    series: Series

    @property
    def height(self) -> float:
        return len(self.labels) * (0.16 + 0.17 * len(self.series))

    def draw(self, axes: Axes) -> None:
        rates = _scale(axes.xaxis, self.series)
        width = 0.8 / len(self.series)
        for place, (name, estimates) in enumerate(self.series.items()):
            rows = [row - 0.4 + width * (place + 0.5) for row in range(len(self.labels))]
            values, colour = [one.value for one in estimates], COLOURS[place % len(COLOURS)]
            whiskers = {"linewidth": 0.8}
            errors = _errors(estimates)
            axes.barh(rows, values, width, xerr=errors, color=colour, label=name, error_kw=whiskers)
            for row, one in zip(rows, estimates, strict=True):
                text = f"{one.count}/{one.total}" if isinstance(one, Rate) else f"{one.value:.2f}"
                axes.text(one.interval[1], row, f" {text}", va="center", fontsize=7)
        axes.set_yticks(range(len(self.labels)), self.labels)
        axes.set_ylim(len(self.labels) - 0.5, -0.5)
        axes.set_xlim(0, 1.35 * (1 if rates else axes.get_xlim()[1]))


@dataclass(frozen=True)
class Lines:
    """A panel of lines: each series has one estimate for each `x`."""

    title: str
    x_label: str
    x: Sequence[float]
    series: Series
    height: float = 2.6

    def draw(self, axes: Axes) -> None:
        if _scale(axes.yaxis, self.series):
            axes.set_ylim(-0.04, 1.04)
        styles = zip(cycle(COLOURS), cycle("osD^vPX"))
        for (name, estimates), (colour, marker) in zip(self.series.items(), styles, strict=False):
            values, errors = [one.value for one in estimates], _errors(estimates)
            axes.errorbar(self.x, values, errors, color=colour, marker=marker, ms=4, label=name)
        axes.set_xlabel(self.x_label)
        if len(self.x) <= 11:
            axes.set_xticks(self.x)


@dataclass(frozen=True)
class Plot:
    """Panels side by side, saved as NAME.png."""

    name: str
    title: str
    panels: Sequence[Bars | Lines]
    panel_width: float = 3.7
    """In inches."""

    def save(self, folder: Path) -> None:
        width = 2 + self.panel_width * len(self.panels)
        size = width, 1.5 + max(panel.height for panel in self.panels)
        figure = Figure(figsize=size, layout="constrained")
        figure.suptitle(self.title, wrap=True)
        before: Bars | Lines | None = None
        for place, panel in enumerate(self.panels, 1):
            axes = figure.add_subplot(1, len(self.panels), place, axisbelow=True)
            panel.draw(axes)
            axes.set_title(panel.title, fontsize=10)
            axes.spines[["top", "right"]].set_visible(False)
            if isinstance(panel, Bars) and isinstance(before, Bars):
                axes.tick_params(labelleft=list(panel.labels) != list(before.labels))
            if len(panel.series) > 1:
                below = (0.5, -(0.3 if isinstance(panel, Bars) else 0.5) / panel.height)
                axes.legend(loc="upper center", bbox_to_anchor=below, frameon=False, fontsize=8)
            before = panel
        figure.savefig(folder / f"{self.name}.png", dpi=110, metadata={"Software": None})
