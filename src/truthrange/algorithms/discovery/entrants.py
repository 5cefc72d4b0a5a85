"""The catalogue's entrants: an explorer followed by a detector."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np
from scipy.sparse import coo_array

from truthrange.algorithms.discovery import explorers
from truthrange.algorithms.discovery.spectral import modularity
from truthrange.arrays import Floats
from truthrange.tasks.discovery import Observation

EXPLORERS = {
    "random-walk": explorers.random_walk,
    "bfs": explorers.bfs,
    "degree-bfs": explorers.degree_bfs,
}


@dataclass
class Spectral:
    """Degree-weighted breadth-first search, then the cued modularity eigenvectors (the paper's)."""

    task: ClassVar[str] = "discovery"
    explorer: Literal["random-walk", "bfs", "degree-bfs"] = "degree-bfs"
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def predict(self, observation: Observation) -> Floats:
        """(n,) scores."""
        EXPLORERS[self.explorer](observation, self.rng)
        log, n = observation.oracle.log, len(observation.stop_counts)
        half = coo_array((np.ones(len(log)), (log.origin, log.destination)), shape=(n, n))
        return modularity((half + half.T).tocsr(), observation.cues)
