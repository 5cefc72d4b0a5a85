"""Striped histograms and Gaussians of Gaussians, each plain, with KISSME and with XQDA."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from truthrange.algorithms.reid.calibration import calibrate
from truthrange.algorithms.reid.description import (
    Describe,
    Span,
    Vectors,
    by_gaussians,
    by_stripes,
)
from truthrange.algorithms.reid.learning import check_learnable, kissme, xqda
from truthrange.algorithms.reid.space import Points, Space, trust_in
from truthrange.algorithms.reid.training import pooled
from truthrange.arrays import Floats, Ints, Singles
from truthrange.tasks.reid import Matches, Observation, ReidEpisode, Sighting

Ridge = Annotated[float, Field(ge=1e-8, le=10, description="variance added in every direction")]


@dataclass
class Stripes:
    """Histograms of colour and texture in horizontal stripes, compared by cosine. No learning."""

    task: ClassVar[str] = "reid"
    describe: ClassVar[Describe] = by_stripes

    def predict(self, observation: Observation) -> Matches:
        gallery, probes = observation.gallery, observation.probes
        if not gallery or not probes:
            return Matches(np.empty((len(probes), len(gallery)), np.float32))
        vectors = Vectors(type(self).describe, gallery)
        cosines = vectors.products(vectors.of(probes))
        return Matches(np.subtract(1, cosines, out=cosines))


@dataclass
class GOG(Stripes):
    """Gaussians of Gaussians with the striped histograms, compared by cosine. No learning."""

    describe: ClassVar[Describe] = by_gaussians


@dataclass
class Learner:
    """Learns a metric on the training people, and then what its distances mean."""

    task: ClassVar[str] = "reid"
    describe: ClassVar[Describe] = by_stripes

    crowding: Annotated[
        float, Field(ge=0, le=2, description="handicap of an image that is like many in training")
    ] = 0.7

    def learn(self, features: Singles, people: Ints) -> Floats:
        """(d, k) a projection"""
        raise NotImplementedError

    def fit(self, training: Sequence[ReidEpisode]) -> None:
        labelled = pooled(training)
        check_learnable(labelled.people)
        self._span = Span(type(self).describe, labelled.sightings)
        trust = trust_in(labelled.people)
        fit = partial(Space, self.learn, crowding=self.crowding, trust=trust)
        self._space = fit(self._span.training, labelled.people)
        self._odds = calibrate(fit, self._span.training, labelled, trust)

    def place(self, sightings: Sequence[Sighting]) -> Points:
        """The sightings in the learned space."""
        plain = partial(self._span.vectors.of, sightings)
        return self._space.place(self._span.coordinates(sightings), plain)

    def predict(self, observation: Observation) -> Matches:
        distances = self.place(observation.probes).distances(self.place(observation.gallery))
        return Matches(distances, self._odds.novelty(distances) if self._odds else None)


@dataclass
class StripesKISSME(Learner):
    """Striped histograms, with the KISSME metric in their principal components."""

    components: Annotated[int, Field(ge=2, le=2000, description="principal components")] = 100
    ridge: Ridge = 1e-3

    def learn(self, features: Singles, people: Ints) -> Floats:
        return kissme(features, people, self.components, self.ridge)


@dataclass
class StripesXQDA(Learner):
    """Striped histograms, with the subspace and metric of XQDA."""

    ridge: Ridge = 1e-4

    def learn(self, features: Singles, people: Ints) -> Floats:
        return xqda(features, people, self.ridge)


@dataclass
class GOGKISSME(StripesKISSME):
    """Gaussians of Gaussians and histograms, with the KISSME metric."""

    describe: ClassVar[Describe] = by_gaussians


@dataclass
class GOGXQDA(StripesXQDA):
    """Gaussians of Gaussians and histograms, with XQDA: the strongest matcher here."""

    describe: ClassVar[Describe] = by_gaussians
