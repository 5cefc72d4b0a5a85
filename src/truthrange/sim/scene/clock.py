"""Times of day, and seconds from the start of a scene."""

import math
import re
from dataclasses import dataclass

from truthrange.errors import InputError

Time = float | str
"""Seconds from the start, or a time of day: "10:30", "10:30:15" or "day 2 10:30"."""
DAY_S = 86_400
_TIME_OF_DAY = re.compile(r"(?:day ([1-9]\d{0,3}),? )?([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?")


@dataclass(frozen=True)
class Clock:
    """The clock of a scene that starts `start_s` after midnight."""

    start_s: float
    duration_s: float

    @staticmethod
    def starting(time_of_day: str, duration_s: float) -> "Clock":
        return Clock(_read(time_of_day)[1], duration_s)

    def seconds(self, time: Time) -> float:
        """From the start. A time of day with no day is the first such time in the scene."""
        if not isinstance(time, str):
            if not 0 <= time < math.inf:
                raise InputError(f"a time is a number of seconds from 0 up, not {time}.")
            return float(time)
        day, after_midnight_s = _read(time)
        time_s = ((day or 1) - 1) * DAY_S + after_midnight_s - self.start_s
        if time_s >= 0:
            return time_s
        if day is None and time_s + DAY_S <= self.duration_s:
            return time_s + DAY_S
        raise InputError(f"{time} is before the scene starts, at {self.shown(0)}.")

    def coming(self, time: Time) -> float:
        """The same. A number may have been drawn, but a time of day after the end is a slip."""
        if (time_s := self.seconds(time)) > self.duration_s and isinstance(time, str):
            raise InputError(f"{self.never(time)}. Change `start` or `duration_s`.")
        return time_s

    def never(self, time: object) -> str:
        """Why that time is too late."""
        span = f"from {self.shown(0)} to {self.shown(self.duration_s)}"
        return f"{time} never comes: the scene runs {span}"

    def shown(self, time_s: float) -> str:
        """Such as "10:30:15", or "day 2 10:30:15"."""
        day, rest_s = divmod(int(self.start_s + time_s + 1e-6), DAY_S)
        clock = f"{rest_s // 3600:02}:{rest_s // 60 % 60:02}:{rest_s % 60:02}"
        return f"day {day + 1} {clock}" if day else clock


def _read(time: str) -> tuple[int | None, int]:
    if not (found := _TIME_OF_DAY.fullmatch(time.strip())):
        hint = "" if ":" in time else " A time since the start is a number of seconds."
        raise InputError(
            f"'{time}' is no time of day, such as 10:30, 10:30:15 or day 2 10:30.{hint}"
        )
    day, hours, minutes, seconds = found.groups()
    return int(day) if day else None, 3600 * int(hours) + 60 * int(minutes) + int(seconds or 0)
