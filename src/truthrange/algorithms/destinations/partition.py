"""The search for the partition of stops that makes the paper's Eq. 3 least.

C = Σₖ [(nₖ + 2)/2 · log det(σ₀²I + nₖΣₖ) − 2 log Γ(nₖ) − log θ], with θ = σ₀⁴/9 so that two lone
stops merge within 2σ₀. In units of σ₀ that is θ = 1/9, and 2 log σ₀ more for each stop.
"""

from functools import lru_cache

import numpy as np
from scipy.special import gammaln

from truthrange.algorithms.destinations import kernels
from truthrange.algorithms.destinations.kernels import COLUMNS, COST, X, Y
from truthrange.algorithms.destinations.nearby import distinct, nearest
from truthrange.arrays import Floats, Ints

_NEIGHBOURS = 6
_FIRST_CELL = 0.5
_SLACK_NATS = 0.2


@lru_cache(1)
def _costs_by_count(most: int) -> Floats:
    return np.asarray(np.log(9) - 2 * gammaln(np.arange(most + 1.0).clip(1)))


class Partition:
    """Points `xy` (n, 2), each standing for `counts` stops, shared out among sites.

    The first `known` points are known sites. Without `labels`, the stops of each small grid
    cell start as one site.
    """

    def __init__(
        self, xy: Floats, counts: Ints, sigma0: float, known: int = 0, labels: Ints | None = None
    ) -> None:
        self.sigma0, self._known = sigma0, known
        self._points = np.ascontiguousarray(np.column_stack([xy / sigma0, counts]))
        self._stops = int(counts.sum())
        self._by_count = _costs_by_count(self._stops)
        if labels is None:
            cells = distinct(np.floor(self._points[known:, :2] / _FIRST_CELL))[1]
            labels = np.concatenate([np.arange(known), known + cells])
        self._relabel(labels)

    @property
    def cost(self) -> float:
        """Eq. 3, in the units of `xy`."""
        return float(self.sites[:, COST].sum() + 2 * self._stops * np.log(self.sigma0))

    def gather(self) -> None:
        """Make a start for the search, in which a patch without gaps is one site.

        Cutting an evenly filled car park in two changes Eq. 3 by nearly nothing, so chance would
        decide. Here, and only here, sites that touch merge at a small rise in cost.
        """
        self._merge(_SLACK_NATS)
        self._move()

    def _merge(self, slack: float) -> None:
        """Merge neighbouring sites."""
        near, into = self._near(), np.arange(len(self.sites))
        pairs = np.empty((*near.shape, 2), np.int64)
        pairs[..., 0], pairs[..., 1] = into[:, None], near
        kernels.merge(self.sites, pairs.reshape(-1, 2), self._known, self._by_count, slack, into)
        self._relabel(into[self.labels])

    def _move(self) -> None:
        """Offer each stop to the neighbouring sites, and a site of its own."""
        room = np.zeros((len(self.sites) + len(self._points), COLUMNS))
        room[: len(self.sites)] = self.sites
        kernels.move(self._points, self.labels, room, self._near(), self._known, self._by_count)
        self._relabel(self.labels)

    def settle(self, most_passes: int, tolerance: float) -> Floats:
        """Make passes until one gains at most `tolerance` a stop. Returns the cost on the way."""
        costs = [self.cost]
        for _ in range(most_passes):
            self._merge(0.0)
            self._move()
            costs.append(self.cost)
            if costs[-2] - costs[-1] <= tolerance * self._stops:
                break
        return np.array(costs)

    def _near(self) -> Ints:
        """(k, j) the sites whose means are nearest to each, itself among them."""
        return nearest(self.sites[:, X : Y + 1], min(_NEIGHBOURS + 1, len(self.sites)))

    def _relabel(self, labels: Ints) -> None:
        """Drop empty sites, and count the others afresh so that rounding cannot build up."""
        used_up_to = np.minimum(np.bincount(labels), 1).cumsum()
        self.labels: Ints = (used_up_to - 1).take(labels)
        self.sites: Floats = np.zeros((used_up_to[-1], COLUMNS))
        kernels.tally(self._points, self.labels, self.sites, self._by_count)
