"""How the times of an estimate meet those of the truth."""

from dataclasses import dataclass

import numpy as np

from truthrange.arrays import Floats, Ints
from truthrange.tasks.tracking import Tracks

# Wide enough for times rounded to milliseconds. A car moves 3 cm in it.
TOLERANCE_S = 1e-3


@dataclass(frozen=True)
class Aligned:
    """The rows that are scored, each with the index of its time."""

    tracks: Tracks
    frame: Ints

    def __len__(self) -> int:
        return len(self.frame)

    def is_one_track(self) -> bool:
        """Whether there is at most one id."""
        return not (self.tracks.id != self.tracks.id[:1]).any()


def align(tracks: Tracks, times_s: Floats) -> Aligned:
    """Each row goes to the nearest of `times_s` within the tolerance; others are not scored.

    Where several rows of a track meet one time, the nearest in time stands for it.
    """
    if len(tracks) == len(times_s) and (tracks.time_s == times_s).all():
        return Aligned(tracks, np.arange(len(times_s)))
    bounded = np.concatenate([[-np.inf], times_s, [np.inf]])
    after = bounded.searchsorted(tracks.time_s)
    early, late = bounded[after] - tracks.time_s, tracks.time_s - bounded[after - 1]
    frame, gap = after - 1 - (late < early), np.minimum(early, late)
    if not gap.any():
        return Aligned(tracks, frame)
    rows = np.flatnonzero(gap <= TOLERANCE_S)
    if not (np.diff(frame[rows]) > 0).all():
        rows = rows[np.lexsort((late[rows], gap[rows], tracks.id[rows], frame[rows]))]
        repeated = (np.diff(frame[rows]) == 0) & (np.diff(tracks.id[rows]) == 0)
        rows = rows[np.r_[True, ~repeated]]
    columns = (None if column is None else column[rows] for column in vars(tracks).values())
    return Aligned(Tracks(*columns), frame[rows])  # type: ignore[arg-type]
