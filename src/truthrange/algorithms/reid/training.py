"""The images of all training episodes as one labelled set."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truthrange.arrays import Ints
from truthrange.tasks.reid import JUNK, ReidEpisode, Sighting


@dataclass(frozen=True)
class Labelled:
    """Sightings without junk. No two episodes share a person."""

    sightings: list[Sighting]
    people: Ints
    """(n,) numbered from 0"""
    episodes: Ints
    """(n,)"""


def pooled(training: Sequence[ReidEpisode]) -> Labelled:
    """Galleries and probes alike."""
    sightings, keys = [], []
    for number, episode in enumerate(training):
        if episode.truth is None:
            continue
        seen = (*episode.observation.gallery, *episode.observation.probes)
        for sighting, person in zip(
            seen, (*episode.truth.gallery, *episode.truth.probes), strict=True
        ):
            if person != JUNK:
                sightings.append(sighting)
                keys.append((number, person))
    pairs = np.array(keys, np.int64).reshape(-1, 2)
    return Labelled(sightings, np.unique(pairs, axis=0, return_inverse=True)[1], pairs[:, 0])
