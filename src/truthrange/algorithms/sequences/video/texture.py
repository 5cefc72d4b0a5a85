"""The project's own classifier of dynamic textures."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from truthrange.algorithms.sequences.video.blocks import Block
from truthrange.algorithms.sequences.video.cameras import refilmed
from truthrange.algorithms.sequences.video.cues import cues
from truthrange.algorithms.sequences.video.lbp import lbp_top
from truthrange.algorithms.sequences.video.pipeline import LEAST, Gated, MaxPatches, PatchClassifier
from truthrange.algorithms.sequences.video.sampling import Sample
from truthrange.arrays import Bools, Floats, Singles
from truthrange.tasks.sequences import SequencesEpisode

TREES_WEIGHT = 2 / 3
"""The network is the better on footage like its training, and the trees on any other."""


@dataclass
class Texture(PatchClassifier):
    """Flicker, flow, rigidity, colour and LBP-TOP of each patch; boosted trees and a network."""

    gated: Gated = None
    max_patches: MaxPatches = 16_000
    cameras: Annotated[
        int, Field(ge=0, le=10, description="altered copies of each training clip")
    ] = 1
    smoothing_layers: Annotated[
        float,
        Field(ge=0, le=100, description="spread of a patch's score in time, in 16 frames"),
    ] = 1.5

    def enlarge(self, training: Sequence[SequencesEpisode]) -> Sequence[SequencesEpisode]:
        copies = [refilmed(episode, self.rng) for episode in training for _ in range(self.cameras)]
        return [*training, *copies]

    def describe(self, block: Block, where: Bools) -> Singles:
        from scipy.ndimage import uniform_filter

        own = cues(block)
        around = uniform_filter(own, (1, 3, 3), mode="nearest")
        patterns = np.sqrt(lbp_top(block.grey_patches(where)))
        return np.hstack([own[:, where].T, around[:, where].T, patterns])

    def learn(self, sample: Sample) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        seed, count = int(self.rng.integers(2**31)), len(sample.labels)
        self._trees = HistGradientBoostingClassifier(
            max_iter=150,
            max_leaf_nodes=15,
            min_samples_leaf=int(np.clip(np.unique_counts(sample.labels).counts.min() // 5, 1, 20)),
            l2_regularization=1,
            max_features=0.1,
            max_bins=63,
            early_stopping=False,
            random_state=seed,
        ).fit(sample.rows, sample.labels)
        batch = int(np.clip(count // 8, 1, 128))
        network = MLPClassifier((96,), alpha=0.1, batch_size=batch, max_iter=20, random_state=seed)
        # Stopping short of convergence is the network's regulariser.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._network = make_pipeline(StandardScaler(), network).fit(sample.rows, sample.labels)

    def probabilities(self, rows: NDArray[Any]) -> Floats:
        # No learner is surer than LEAST, so that neither can overrule the other.
        trees, network = (
            np.maximum(model.predict_proba(rows), LEAST) for model in (self._trees, self._network)
        )
        blend = trees**TREES_WEIGHT * network ** (1 - TREES_WEIGHT)
        return np.asarray(blend / blend.sum(axis=1, keepdims=True))

    def refine(self, patches: Floats) -> Floats:
        """A fire stays where it is, so each place's log odds are averaged over time."""
        from scipy.ndimage import gaussian_filter
        from scipy.special import expit, logit

        odds = logit(np.clip(patches, LEAST / 1000, 1 - LEAST))
        return np.asarray(expit(gaussian_filter(odds, (self.smoothing_layers, 0, 0))))
