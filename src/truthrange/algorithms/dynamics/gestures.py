"""The paper's two classifiers of skeletons: one system for a clip, or a bag of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from truthrange.algorithms.dynamics.codebook import Codebook
from truthrange.algorithms.dynamics.descriptors import LDSDescriptor
from truthrange.algorithms.dynamics.machines import HistogramSVM, SystemSVM
from truthrange.algorithms.sequences.scores import class_scores
from truthrange.algorithms.sequences.skeletons import labelled_clips, prepared, skeleton_clips
from truthrange.arrays import Floats, Ints
from truthrange.errors import Skip
from truthrange.tasks.sequences import Classified, Observation, SequencesEpisode

MAX_WINDOWS = 256
"""A long clip gives this many windows, evenly spaced."""


@dataclass
class _Gestures(ABC):
    descriptor: LDSDescriptor

    @abstractmethod
    def _learn(self, clips: list[Floats], labels: Ints) -> None: ...

    @abstractmethod
    def _scores(self, clips: list[Floats]) -> Floats: ...

    def fit(self, training: Sequence[SequencesEpisode]) -> None:
        clips, labels = labelled_clips(training)
        skeletons = skeleton_clips(clips)
        self._joints, self._known = skeletons[0].shape[1], np.unique(labels)
        if len(self._known) < 2:
            raise Skip("the training clips are all of one class")
        self._learn(skeletons, labels)

    def predict(self, observation: Observation) -> Classified:
        clips = skeleton_clips(observation.clips, self._joints)
        scores = self._scores(clips) if clips else np.zeros((0, len(self._known)))
        return class_scores(scores, self._known, observation)


@dataclass
class WholeGestures(_Gestures):
    """One system for the whole clip, resampled to `frames`."""

    machine: SystemSVM
    frames: int

    def _learn(self, clips: list[Floats], labels: Ints) -> None:
        self.machine.fit(self._systems(clips), labels)

    def _scores(self, clips: list[Floats]) -> Floats:
        return self.machine.predict_proba(self._systems(clips))

    def _systems(self, clips: list[Floats]) -> Floats:
        systems: Floats = self.descriptor.transform([prepared(clip, self.frames) for clip in clips])
        return systems


@dataclass
class GestureBags(_Gestures):
    """A system for each sliding window, and a histogram of their words for the clip."""

    machine: HistogramSVM
    codebook: Codebook
    window: int

    def _learn(self, clips: list[Floats], labels: Ints) -> None:
        systems, owners = self._systems(clips)
        self.machine.fit(self._counts(self.codebook.fit_predict(systems), owners), labels)

    def _scores(self, clips: list[Floats]) -> Floats:
        systems, owners = self._systems(clips)
        return self.machine.predict_proba(self._counts(self.codebook.predict(systems), owners))

    def _systems(self, clips: list[Floats]) -> tuple[Floats, Ints]:
        """Every window's system, and the clip that it came from."""
        found: list[Floats] = []
        sizes: list[int] = []
        for first in range(0, len(clips), 32):
            windows = [self._windows(clip) for clip in clips[first : first + 32]]
            found.append(self.descriptor.transform(np.concatenate(windows)))
            sizes += map(len, windows)
        return np.concatenate(found), np.repeat(np.arange(len(clips)), sizes)

    def _windows(self, clip: Floats) -> Floats:
        """A clip shorter than two windows is stretched to that, or its bag would be near empty."""
        whole = prepared(clip, max(len(clip), 2 * self.window))
        windows = np.moveaxis(sliding_window_view(whole, self.window, axis=0), -1, 1)
        return windows[np.linspace(0, len(windows) - 1, min(len(windows), MAX_WINDOWS), dtype=int)]

    def _counts(self, words: Ints, owners: Ints) -> Floats:
        counts = np.zeros((owners[-1] + 1, len(self.codebook.medoids_)))
        np.add.at(counts, (owners, words), 1)
        return counts
