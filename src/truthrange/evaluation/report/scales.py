"""Axes for scores and parameters, whose ranges are not known in advance."""

from collections.abc import Iterable
from typing import Literal

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from truthrange.evaluation.judges.base import Metric
from truthrange.evaluation.judges.look import shortened
from truthrange.evaluation.report.leaderboard import direction

WIDE_RATIO = 20


def fit_scale(axes: Axes, which: Literal["x", "y"], values: Iterable[float]) -> None:
    """Logarithmic where positive values span so much that the small ones would merge."""
    ordered = sorted(values)
    if not ordered or not 0 < WIDE_RATIO * ordered[0] < ordered[-1]:
        return
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_locator(LogLocator(subs=(1, 3) if ordered[-1] < 1e3 * ordered[0] else (1,)))
    axis.set_major_formatter(tick_text)
    axis.set_minor_locator(NullLocator())
    # An interval may reach below zero, which would otherwise stretch the axis without end.
    low, high = axis.get_view_interval()
    axes.set(**{f"{which}lim": (max(low, ordered[0] / 3), high)})


def tick_text(value: float, _position: float = 0) -> str:
    """Written out where that is short, as Matplotlib's powers of ten need formulas."""
    text = f"{value:.7f}".rstrip("0") if 1e-6 <= abs(value) < 1e-4 else f"{value:g}"
    return text.replace("-", "−")


def axis_label(metric: Metric) -> str:
    """Such as `rmse_m (lower is better)`."""
    return f"{shortened(metric.name)} ({direction(metric)})"
