"""Joint manifold learning fusion (Shen et al.): stack the sensors, embed, regress to position."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline, make_pipeline

from truthrange.algorithms.tracking.filtering import one_track
from truthrange.algorithms.tracking.frames import stack_frames
from truthrange.algorithms.tracking.npe import NPE
from truthrange.errors import Skip
from truthrange.tasks.tracking import Floats, Observation, TrackingEpisode, Tracks

_EMBEDDINGS = {"npe": NPE}


@dataclass
class JMLF:
    """Joint manifold learning fusion: embeds position and Doppler, then regresses to position."""

    task: ClassVar[str] = "tracking"

    embedding: Annotated[Literal["npe"], Field(description="The manifold learner")] = "npe"
    neighbours: Annotated[
        int, Field(ge=1, le=200, description="How many frames make up a neighbourhood")
    ] = 12

    def __post_init__(self) -> None:
        self._receivers: tuple[str, ...] = ()
        self._map: Pipeline | None = None

    def fit(self, training: Iterable[TrackingEpisode]) -> None:
        """Learn the embedding from the episodes' frames, and the regression from their truth."""
        examples = [_examples(e.observation, e.truth.tracks) for e in training if e.truth]
        if sum(len(points) for _, points, _ in examples) < 3:
            raise Skip("jmlf needs training episodes with truth")
        receivers, points, positions = zip(*examples, strict=True)
        if len(set(receivers)) > 1:
            raise Skip("the training episodes do not share their Doppler receivers")
        embedding = _EMBEDDINGS[self.embedding](n_components=2, n_neighbors=self.neighbours)
        self._receivers = receivers[0]
        self._map = make_pipeline(embedding, LinearRegression())
        self._map.fit(np.vstack(points), np.vstack(positions))

    def predict(self, observation: Observation) -> Tracks:
        """Each frame mapped on its own to a position."""
        if self._map is None:
            raise Skip("jmlf must first learn: call fit(training)")
        frames = stack_frames(observation)
        if frames.receivers != self._receivers:
            raise Skip(
                f"jmlf learnt the Doppler receivers {list(self._receivers)}, "
                f"but this episode has {list(frames.receivers)}"
            )
        return one_track(observation.times_s, self._map.predict(frames.stacked))


def _examples(observation: Observation, truth: Tracks) -> tuple[tuple[str, ...], Floats, Floats]:
    """The receivers, the stacked frames (k, 2 + r) and the true positions (k, 2) at their times."""
    if len(np.unique(truth.id)) > 1:
        raise Skip("jmlf follows one target, but a training episode has several")
    frames = stack_frames(observation)
    _, frame, row = np.intersect1d(observation.times_s, truth.time_s, return_indices=True)
    return frames.receivers, frames.stacked[frame], truth.xy_m[row]
