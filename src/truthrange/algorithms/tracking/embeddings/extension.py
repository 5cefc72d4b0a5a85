"""A map of unseen points for embeddings that place only their training points."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_is_fitted, validate_data

from truthrange.algorithms.tracking.embeddings.local import blend_weights
from truthrange.arrays import Floats


class Extended(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Maps a point to the blend of its neighbours' images that rebuilds it from them."""

    def __init__(self, estimator: Any, n_neighbors: int = 12) -> None:
        self.estimator = estimator
        self.n_neighbors = n_neighbors

    def fit(self, X: Any, y: Any = None) -> Self:
        """Embed the points X (n, d) with the estimator's `fit_transform`."""
        self.points_ = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        self.embedding_ = np.asarray(clone(self.estimator).fit_transform(self.points_, y))
        count = min(self.n_neighbors, len(self.points_))
        self.search_ = NearestNeighbors(n_neighbors=count).fit(self.points_)
        return self

    def transform(self, X: Any) -> Floats:
        """The embedding of any points (n, d)."""
        check_is_fitted(self)
        points = validate_data(self, X, dtype=np.float64, reset=False)
        near = self.search_.kneighbors(points, return_distance=False)
        weights = blend_weights(self.points_[near] - points[:, None])
        mapped: Floats = np.einsum("nk,nkc->nc", weights, self.embedding_[near])
        return mapped


def extended(estimator: Any) -> Any:
    """The estimator, given a `transform` if it has none."""
    return estimator if hasattr(estimator, "transform") else Extended(estimator)
