"""What a classifier of dynamic textures has to beat."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from truthrange.algorithms.sequences.scores import margin_shares
from truthrange.algorithms.sequences.video.blocks import Block, patch_means
from truthrange.algorithms.sequences.video.lbp import lbp_top
from truthrange.algorithms.sequences.video.pipeline import Gated, PatchClassifier
from truthrange.algorithms.sequences.video.sampling import Sample
from truthrange.arrays import Bools, Floats, Singles


@dataclass
class MeanColour(PatchClassifier):
    """Each patch's mean colour, and one Gaussian for each class."""

    gated: Gated = False

    def describe(self, block: Block, where: Bools) -> Singles:
        colour = block.pixels.mean(axis=0, dtype=np.float32).transpose(2, 0, 1)
        return patch_means(colour)[:, where].T

    def learn(self, sample: Sample) -> None:
        groups = [sample.rows[sample.labels == label] for label in np.unique(sample.labels)]
        self._means = np.array([group.mean(axis=0) for group in groups])
        # One grey level of noise keeps a class of a single colour from being singular.
        self._covariances = np.array([np.cov(group.T, bias=True) + np.eye(3) for group in groups])

    def probabilities(self, rows: NDArray[Any]) -> Floats:
        offsets = rows - self._means[:, None]
        distances = (offsets @ np.linalg.inv(self._covariances) * offsets).sum(axis=2).T
        return margin_shares(-(distances + np.linalg.slogdet(self._covariances)[1]) / 2)


@dataclass
class LBPTOP(PatchClassifier):
    """Local binary patterns on three orthogonal planes, and an SVM."""

    gated: Gated = None
    penalty: Annotated[float, Field(gt=0, description="the SVM's C")] = 10.0

    def describe(self, block: Block, where: Bools) -> Singles:
        # Euclidean distance between square roots is Hellinger's, a close stand-in for χ².
        return np.sqrt(lbp_top(block.grey_patches(where)))

    def learn(self, sample: Sample) -> None:
        from sklearn.svm import SVC

        self._centre = sample.rows.mean(axis=0)
        self._svm = SVC(C=self.penalty, class_weight="balanced")
        self._svm.fit(sample.rows - self._centre, sample.labels)

    def probabilities(self, rows: NDArray[Any]) -> Floats:
        return margin_shares(self._svm.decision_function(rows - self._centre))
