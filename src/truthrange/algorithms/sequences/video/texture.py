"""The project's own classifier of dynamic textures."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from truthrange.algorithms.sequences.video.blocks import Block
from truthrange.algorithms.sequences.video.channels import Singles
from truthrange.algorithms.sequences.video.cues import cues
from truthrange.algorithms.sequences.video.pipeline import PatchClassifier
from truthrange.algorithms.sequences.video.sampling import Sample
from truthrange.arrays import Bools, Floats


@dataclass
class Texture(PatchClassifier):
    """Flicker, flow, rigidity and colour dynamics of a patch and its neighbours; boosted trees."""

    gated: ClassVar[bool] = False

    max_patches: Annotated[
        int, Field(ge=10, le=200_000, description="most training patches that are kept")
    ] = 30_000

    def describe(self, block: Block, where: Bools) -> Singles:
        from scipy.ndimage import uniform_filter

        own = cues(block)
        around = uniform_filter(own, (1, 3, 3), mode="nearest")
        return np.concatenate([own, around])[:, where].T

    def learn(self, sample: Sample) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier

        self._trees = HistGradientBoostingClassifier(
            max_features=0.2, max_bins=63, early_stopping=False, random_state=0
        ).fit(sample.rows, sample.labels)

    def probabilities(self, rows: NDArray[Any]) -> Floats:
        return np.asarray(self._trees.predict_proba(rows))
