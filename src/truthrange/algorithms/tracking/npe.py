"""Neighbourhood preserving embedding (He, Cai, Yan and Zhang, 2005)."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from truthrange.tasks.tracking import Floats


class NPE(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The linear map that best keeps each point a fixed blend of its neighbours.

    It solves XᵀMX a = λ XᵀX a, with M = (I − W)ᵀ(I − W), for the least λ. The problem is posed
    in the span of the data, so a deficient rank does no harm: components beyond it are zero.
    """

    def __init__(self, n_components: int = 2, n_neighbors: int = 12, reg: float = 1e-3) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.reg = reg

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn `components_` (n_components, d) from the points X (n, d)."""
        check_scalar(self.n_components, "n_components", Integral, min_val=1)
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)
        points = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        self.mean_ = points.mean(axis=0)
        centred = points - self.mean_
        _, singular, axes = np.linalg.svd(centred, full_matrices=False)
        spanned = singular > max(1e-9 * singular[0], 1e-13 * np.linalg.norm(points))
        whiten = axes[spanned].T / singular[spanned]
        residual = self._unexplained(centred) @ whiten
        directions = (whiten @ np.linalg.eigh(residual.T @ residual)[1]).T[: self.n_components]
        self.components_ = np.zeros((self.n_components, points.shape[1]))
        self.components_[: len(directions)] = directions * np.sqrt(len(points))
        largest = abs(self.components_).argmax(axis=1, keepdims=True)
        self.components_ *= np.sign(np.take_along_axis(self.components_, largest, axis=1))
        self._n_features_out = self.n_components
        return self

    def transform(self, X: Any) -> Floats:
        """The embedding (n, n_components) of any points (n, d), seen in training or not."""
        check_is_fitted(self)
        points = validate_data(self, X, dtype=np.float64, reset=False)
        embedded: Floats = (points - self.mean_) @ self.components_.T
        return embedded

    def _unexplained(self, points: Floats) -> Floats:
        """(I − W) X, where W holds the weights of locally linear embedding."""
        count = min(self.n_neighbors, len(points) - 1)
        near = NearestNeighbors(n_neighbors=count).fit(points).kneighbors(return_distance=False)
        offsets = points[near] - points[:, None]
        gram = offsets @ offsets.mT
        trace = np.trace(gram, axis1=1, axis2=2)
        gram += (self.reg * np.where(trace > 0, trace, 1))[:, None, None] * np.eye(count)
        weights = np.linalg.solve(gram, np.ones(count))
        residual: Floats = -np.einsum("nk,nkd->nd", weights / weights.sum(1)[:, None], offsets)
        return residual
