"""Times in pictures: seconds in a short scene, and the time of day in a long one."""

from datetime import UTC, datetime

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MultipleLocator

LONG_S = 1800.0
DAY_MIN = 1440
_STEPS_MIN = (5, 10, 15, 30, 60, 120, 180, 360, 720)
_MOST_TICKS = 10
_EPOCH_DAYS = (3650, 100_000)  # a recording with dates counts from 1970


def clock(time_s: float, with_day: bool) -> str:
    """Such as "10:30" or "day 2, 10:30". Time zero is the midnight that starts day 1."""
    day, minute = divmod(int((time_s + 1e-6) // 60), DAY_MIN)
    if _EPOCH_DAYS[0] < day < _EPOCH_DAYS[1]:
        return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d, %H:%M}"
    return f"{f'day {day + 1}, ' if with_day else ''}{minute // 60:02}:{minute % 60:02}"


def moment(time_s: float, start_s: float, end_s: float) -> str:
    """A time of a scene that lasts from `start_s` to `end_s`, for the corner of a film."""
    if end_s - start_s < LONG_S:
        return f"{time_s - start_s:,.1f} s"
    return clock(time_s, end_s > 60 * DAY_MIN)


def set_time_axis(axes: Axes, start_s: float, end_s: float) -> None:
    """The range, ticks and label of the horizontal axis."""
    axes.set(xlim=(start_s, end_s), xlabel="time (s)")
    if end_s - start_s >= LONG_S:
        least_min = (end_s - start_s) / 60 / _MOST_TICKS
        days_min = DAY_MIN * (least_min // DAY_MIN + 1)
        step_min = next((step for step in _STEPS_MIN if step >= least_min), days_min)
        with_day = end_s > 60 * DAY_MIN
        axes.xaxis.set_major_locator(MultipleLocator(60 * step_min))
        axes.xaxis.set_major_formatter(
            FuncFormatter(lambda time_s, _: clock(time_s, with_day).replace(", ", "\n"))
        )
        axes.set_xlabel("time of day")
