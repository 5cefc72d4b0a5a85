"""The two matchers: a mixture for each gallery image, and each probe's pixels set against it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from truthrange.algorithms.reid.mixtures.cartoons import cartoon
from truthrange.algorithms.reid.mixtures.fitting import MAX_COMPONENTS, fit_mixture
from truthrange.algorithms.reid.mixtures.model import Mixture
from truthrange.algorithms.reid.mixtures.scoring import score_targets
from truthrange.algorithms.reid.mixtures.templates import template_of, thinned
from truthrange.arrays import Floats
from truthrange.reuse import reused
from truthrange.tasks.reid import Matches, Observation, Sighting

Components = Annotated[int, Field(ge=1, le=MAX_COMPONENTS, description="Gaussians in a model.")]
Floor = Annotated[
    float, Field(ge=0.01, le=255, description="Least deviation, in grey levels and in pixels.")
]
Pixels = Annotated[int, Field(ge=1, description="At most this many of a probe's are scored.")]

_FITTED_PIXELS = 4096
_MID_GREY = 100.0
_LARGE_GALLERY, _SHORTLIST = 2000, 500


@dataclass
class Mahalanobis:
    """The course page's matcher: each pixel's Mahalanobis distance to its nearest component."""

    task: ClassVar[str] = "reid"

    components: Components = 5
    floor: Floor = 2.0
    pixels: Pixels = 1024
    energy: Annotated[
        Literal["mahalanobis", "printed"],
        Field(description="Weigh by the inverse covariance or, as printed, by the covariance."),
    ] = "mahalanobis"

    def predict(self, observation: Observation) -> Matches:
        models = [_model(s, self.components, self.floor, 0.0) for s in observation.gallery]
        probes = [thinned(template_of(s), self.pixels) for s in observation.probes]
        distances = score_targets(probes, models, self.energy, shortlist=_shortlist(models))
        return Matches(distances, drawing=partial(_drawn, models, observation.gallery))


@dataclass
class GMM:
    """A probe's likelihood under each person's Gaussian mixture of colour and position."""

    task: ClassVar[str] = "reid"

    components: Components = 6
    floor: Floor = 2.0
    pixels: Pixels = 400
    exposure: Annotated[
        float, Field(ge=0, le=1, description="How far each person is brought to one brightness.")
    ] = 0.7
    light_sd: Annotated[
        float, Field(ge=0, le=255, description="Change of brightness between visits, grey levels.")
    ] = 25.0
    colour_sd: Annotated[
        float, Field(ge=0, le=255, description="Change of each channel on its own, grey levels.")
    ] = 3.0
    shift_sd_px: Annotated[
        float, Field(ge=0, le=128, description="How far up or down a part moves; sideways, twice.")
    ] = 4.0
    stray: Annotated[
        float, Field(ge=0, le=1, description="Density of pixels that belong to no component.")
    ] = 1e-11

    def predict(self, observation: Observation) -> Matches:
        fit = partial(_model, components=self.components, floor=self.floor, exposure=self.exposure)
        models = [fit(sighting) for sighting in observation.gallery]
        probes = [_exposed(s, self.pixels, self.exposure) for s in observation.probes]
        distances = self._energies(probes, models)
        pairs = zip(probes, observation.probes, strict=True)
        own = np.array([self._energies([probe], [fit(s)])[0, 0] for probe, s in pairs])
        drawing = partial(_drawn, models, observation.gallery)
        return Matches(distances, _novelty(distances, own) if models else None, drawing=drawing)

    def _energies(self, probes: Sequence[Floats], models: Sequence[Mixture]) -> Floats:
        # Independent Gaussian changes between two visits add their covariance to each component's.
        change = np.diag([*[self.colour_sd] * 3, 2 * self.shift_sd_px, self.shift_sd_px]) ** 2.0
        change[:3, :3] += self.light_sd**2
        widened = [replace(model, covariances=model.covariances + change) for model in models]
        shortlist = _shortlist(models)
        return score_targets(probes, widened, "likelihood", stray=self.stray, shortlist=shortlist)


def _shortlist(models: Sequence[Mixture]) -> int | None:
    return _SHORTLIST if len(models) > _LARGE_GALLERY else None


def _novelty(energies: Floats, own: Floats) -> Floats:
    """(p,) the least energy, less the midpoint of the probe's own model's and the runners-up's.

    Plain clothes are likely under every model, so a low energy alone says little. The runners-up
    are a quarter of the gallery, lest one person's many images be all of them, and at least ten.
    """
    if energies.shape[1] == 1:
        return np.asarray(energies[:, 0] - own)
    nearest = (np.sort(row)[: 1 + max(len(row) // 4, 10)] for row in energies)
    return np.asarray(np.array([row[0] - row[1:].mean() / 2 for row in nearest]) - own / 2)


def _exposed(sighting: Sighting, pixels: int, exposure: float) -> Floats:
    template = thinned(template_of(sighting), pixels)
    template[:, :3] *= (_MID_GREY / max(template[:, :3].mean(), 5.0)) ** exposure
    return template


def _model(sighting: Sighting, components: int, floor: float, exposure: float) -> Mixture:
    table = _fitted(_exposed(sighting, _FITTED_PIXELS, exposure), components, floor)
    return Mixture(table[:, 0], table[:, 1:6], table[:, 6:].reshape(-1, 5, 5))


@reused
def _fitted(template: Floats, components: int, floor: float) -> Floats:
    """(k, 31) each component's weight, mean and covariance: only an array can be reused."""
    model = fit_mixture(template, components, floor)
    return np.column_stack([model.weights, model.means, model.covariances.reshape(-1, 25)])


def _drawn(models: Sequence[Mixture], gallery: Sequence[Sighting], index: int) -> NDArray[np.uint8]:
    height, width = gallery[index].pixels.shape[:2]
    return cartoon(models[index], width / height)
