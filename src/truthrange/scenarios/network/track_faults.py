"""What a tracker's mistakes do to the graph."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from truthrange.arrays import Floats, concatenated
from truthrange.parameters import Parameters
from truthrange.randomness import Streams
from truthrange.sim.city import Journeys


class TrackFaults(Parameters):
    """Tracks that do not join the sites that the vehicle did. The paper has none."""

    broken_probability: float = Field(0.0, ge=0, le=1)
    """The chance that a track falls in two, at the site nearest to a random point of its way."""
    swapped_probability: float = Field(0.0, ge=0, le=1)
    """The chance that it exchanges ends with the next to start, if both are then under way."""

    def spoil(self, journeys: Journeys, xy_m: Floats, streams: Streams) -> Journeys:
        """The tracks as a tracker reports them. Each keeps the actor that it began with."""
        if self.swapped_probability:
            journeys = self._swap(journeys, streams("swaps"))
        if self.broken_probability:
            journeys = self._break(journeys, xy_m, streams("breaks"))
        return journeys

    def _swap(self, tracks: Journeys, rng: np.random.Generator) -> Journeys:
        early, late = tracks.depart_s.argsort()[: len(tracks) // 2 * 2].reshape(-1, 2).T
        swapped = rng.random(len(early)) < self.swapped_probability
        swapped &= tracks.depart_s[late] < tracks.arrive_s[early]
        ends = np.arange(len(tracks))
        ends[early[swapped]], ends[late[swapped]] = late[swapped], early[swapped]
        return replace(tracks, destination=tracks.destination[ends], arrive_s=tracks.arrive_s[ends])

    def _break(self, tracks: Journeys, xy_m: Floats, rng: np.random.Generator) -> Journeys:
        from scipy.spatial import KDTree

        broken = rng.random(len(tracks)) < self.broken_probability
        whole = tracks.take(broken)
        part = rng.random(len(whole))
        start_m, end_m = xy_m[whole.origin], xy_m[whole.destination]
        site = KDTree(xy_m).query(start_m + part[:, None] * (end_m - start_m))[1]
        time_s = whole.depart_s + part * (whole.arrive_s - whole.depart_s)
        before = replace(whole, destination=site, arrive_s=time_s)
        after = replace(whole, origin=site, depart_s=time_s)
        return concatenated([tracks.take(~broken), before, after])
