"""Support vector machines for single systems and for histograms of words."""

from typing import Self

import numpy as np
from sklearn.svm import SVC, LinearSVC

from truthrange.algorithms.dynamics.codebook import FARTHEST, normal, some, term_frequencies
from truthrange.algorithms.sequences.scores import margin_shares
from truthrange.arrays import Bools, Floats, Ints


class SystemSVM:
    """An SVM on the kernel exp(−d²/s), where s is the median squared distance.

    That kernel is indefinite, so systems are mapped onto its positive part at `landmarks`
    training systems (Nyström's method), and the machine is linear there.
    """

    def __init__(self, penalty: float, landmarks: int, seed: int) -> None:
        self._svm = LinearSVC(C=penalty, class_weight="balanced", dual=False)
        self._count, self._seed = landmarks, seed

    def fit(self, systems: Floats, labels: Ints) -> Self:
        self._landmarks = normal(some(systems, self._count, self._seed))
        squared = np.minimum(self._landmarks.distances(self._landmarks), FARTHEST)
        self._scale = max(float(np.median(squared)), 1e-6)
        values, vectors = np.linalg.eigh(np.exp(-squared / self._scale))
        # Parts no larger than the most negative one are as much artefact as it is.
        kept = values > min(max(-values[0], 1e-6), values[-1] / 2)
        self._map = vectors[:, kept] / np.sqrt(values[kept])
        self._svm.fit(self._features(systems), labels)
        return self

    def predict_proba(self, systems: Floats) -> Floats:
        return margin_shares(self._svm.decision_function(self._features(systems)))

    def _features(self, systems: Floats) -> Floats:
        squared = normal(systems).distances(self._landmarks)
        return np.asarray(np.exp(-squared / self._scale) @ self._map)


class HistogramSVM:
    """An RBF machine on Hellinger's distance between term frequencies. It takes counts."""

    def __init__(self, penalty: float) -> None:
        self._svm = SVC(C=penalty, gamma=0.5, class_weight="balanced")

    def fit(self, counts: Floats, labels: Ints | Bools) -> Self:
        self._svm.fit(np.sqrt(term_frequencies(counts)), labels)
        return self

    def predict_proba(self, counts: Floats) -> Floats:
        return margin_shares(self._svm.decision_function(np.sqrt(term_frequencies(counts))))
