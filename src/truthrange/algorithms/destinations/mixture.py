"""The paper's Dirichlet-process clustering as a scikit-learn clusterer."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_array, check_scalar
from sklearn.utils.validation import validate_data

from truthrange.algorithms.destinations.kernels import COUNT, XX, XY, YY, X, Y
from truthrange.algorithms.destinations.nearby import distinct
from truthrange.algorithms.destinations.partition import Partition
from truthrange.algorithms.destinations.scale import choose_sigma0
from truthrange.arrays import Floats

_FIRST_PASSES = 2


class SiteMixture(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Groups points in a plane into Gaussian sites, and finds how many there are.

    Two lone points share a site if they are within 2 `sigma0`; None chooses it from the data.
    Row k of `known_sites` counts as one point of site k, and no two known sites merge. The search
    ends when a pass gains `tol` a point or less. Points with more than two coordinates, such as
    Earth-centred ones, are projected on the plane that fits them best.

    After `fit`: `labels_` (n,), `means_` (k, d), `covariances_` (k, d, d), `weights_` (k,),
    `sigma0_`, `n_iter_`, and `costs_`, which is Eq. 3 at the start and after each pass.
    """

    def __init__(
        self,
        sigma0: float | None = None,
        *,
        known_sites: Any = None,
        max_iter: int = 100,
        tol: float = 1e-4,
    ) -> None:
        self.sigma0 = sigma0
        self.known_sites = known_sites
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the sites of the points `X` (n, d). `y` is ignored."""
        points = validate_data(self, X, dtype=np.float64)
        known = self._checked_known_sites()
        origin, axes = _plane(points)
        xy, which, counts = distinct((points - origin) @ axes)
        self.sigma0_ = choose_sigma0(xy, counts) if self.sigma0 is None else float(self.sigma0)
        partition = Partition(
            np.vstack([(known - origin) @ axes, xy]),
            np.concatenate([np.ones(len(known), np.int64), counts]),
            self.sigma0_,
            len(known),
        )
        for _ in range(_FIRST_PASSES):
            partition.gather()
        self.costs_ = partition.settle(self.max_iter, self.tol)
        self.n_iter_ = len(self.costs_) - 1
        self.labels_ = partition.labels[len(known) :][which]
        self._describe(partition.sites, origin, axes * self.sigma0_)
        return self

    def _checked_known_sites(self) -> Floats:
        """`known_sites` (j, d), once every parameter has been found in range."""
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(self.tol, "tol", Real, min_val=0)
        if self.sigma0 is not None and not 0 < check_scalar(self.sigma0, "sigma0", Real) < np.inf:
            raise ValueError(f"sigma0 must be positive and finite, not {self.sigma0}.")
        if self.known_sites is None or not len(self.known_sites):
            return np.empty((0, self.n_features_in_))
        known: Floats = check_array(self.known_sites, dtype=np.float64, input_name="known_sites")
        if known.shape[1] != self.n_features_in_:
            raise ValueError(
                f"known_sites has {known.shape[1]} coordinates, but X has {self.n_features_in_}."
            )
        return known

    def _describe(self, sites: Floats, origin: Floats, axes: Floats) -> None:
        """The covariance is the inverse of the posterior mean precision: (σ₀²I + nΣ)/(n + 2)."""
        scatter = sites[:, [XX, XY, XY, YY]].reshape(-1, 2, 2) + np.eye(2)
        self.means_ = origin + sites[:, [X, Y]] @ axes.T
        self.covariances_ = axes @ (scatter / (sites[:, COUNT, None, None] + 2)) @ axes.T
        self.weights_ = np.bincount(self.labels_, minlength=len(sites)) / len(self.labels_)


def _plane(points: Floats) -> tuple[Floats, Floats]:
    """An origin (d,) and axes (d, 2) for the points (n, d)."""
    if points.shape[1] <= 2:
        return np.median(points, axis=0), np.eye(points.shape[1], 2)
    centre = points.mean(axis=0)
    return centre, np.linalg.eigh((points - centre).T @ (points - centre))[1][:, -2:]
