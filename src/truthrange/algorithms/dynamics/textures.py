"""The paper's classifiers of video: a system for each candidate patch, alone or in a bag."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from truthrange.algorithms.dynamics.codebook import Codebook
from truthrange.algorithms.dynamics.descriptors import LDSDescriptor
from truthrange.algorithms.dynamics.machines import HistogramSVM, SystemSVM
from truthrange.algorithms.sequences.video.blocks import Block
from truthrange.algorithms.sequences.video.channels import Channels, in_channels
from truthrange.algorithms.sequences.video.pipeline import PatchClassifier
from truthrange.algorithms.sequences.video.sampling import Sample
from truthrange.arrays import Bools, Floats

_BATCH = 256


@dataclass(kw_only=True)
class _Textures(PatchClassifier):
    rest_ceiling: ClassVar[float] = 0.0  # the paper says nothing of patches that the gate stops

    descriptor: LDSDescriptor
    channels: Channels

    def describe(self, block: Block, where: Bools) -> Floats:
        patches = block.patches(where)
        batches = (patches[i : i + _BATCH] for i in range(0, len(patches), _BATCH))
        return np.concatenate(
            [self.descriptor.transform(in_channels(batch, self.channels)) for batch in batches]
        )


@dataclass(kw_only=True)
class SingleTextures(_Textures):
    """The SVM scores each patch's own system."""

    machine: SystemSVM

    def learn(self, sample: Sample) -> None:
        self.machine.fit(sample.rows, sample.labels)

    def probabilities(self, rows: NDArray[Any]) -> Floats:
        return self.machine.predict_proba(rows)


@dataclass(kw_only=True)
class TextureBags(_Textures):
    """A patch scores as the training patches of its word did; the SVM judges the histograms."""

    machine: HistogramSVM
    codebook: Codebook

    def learn(self, sample: Sample) -> None:
        words = self.codebook.fit_predict(sample.rows)
        _, labels, sizes = np.unique(sample.labels, return_inverse=True, return_counts=True)
        votes = np.ones((len(self.codebook.medoids_), len(sizes)))  # Laplace's rule
        np.add.at(votes, (words, labels), (sizes.mean() / sizes)[labels])
        self._chances = votes / votes.sum(axis=1, keepdims=True)

    def probabilities(self, rows: NDArray[Any]) -> Floats:
        self._words = self.codebook.predict(rows)
        return np.asarray(self._chances[self._words])

    def summarise(self, rows: NDArray[Any] | None, chances: Floats) -> Floats:
        """The best patch's score, and then the count of each word that `probabilities` found."""
        if rows is None:
            return np.zeros(1 + len(self._chances))
        return np.append(chances[:, -1].max(), np.bincount(self._words, None, len(self._chances)))

    def learn_decision(self, windows: Floats, present: Bools) -> Any:
        return _Decision(self.machine.fit(windows[:, 1:], present))


@dataclass(frozen=True)
class _Decision:
    machine: HistogramSVM

    def predict_proba(self, windows: Floats) -> Floats:
        """Where no patch was a candidate, there is nothing to detect."""
        counts = windows[:, 1:]
        seen = counts.any(axis=1, keepdims=True)
        return np.where(seen, self.machine.predict_proba(counts), [1.0, 0.0])
