"""What an algorithm returned, as Classified."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from truthrange.algorithms.estimates.parts import as_array, as_numbers, parts_of
from truthrange.arrays import Floats
from truthrange.errors import InputError, suggest
from truthrange.tasks.sequences import Classified, Observation, Video

_KEYS = ("scores", "labels", "frames", "patches")


def as_classified(estimate: Any, observation: Observation) -> Classified:
    """Classified, scores (clips, classes), a class name or index for each clip, or a dict."""
    parts = parts_of(estimate, Classified, _KEYS)
    given = parts.get("labels") if parts.get("scores") is None else parts["scores"]
    scores = _scores(given, observation)
    if not observation.detect:
        return Classified(scores)
    clips = observation.clips
    grids = [clip.grid if isinstance(clip, Video) else (0, 0, 0) for clip in clips]
    return Classified(
        scores,
        _probabilities(parts.get("frames"), "frames", [(len(clip),) for clip in clips]),
        _probabilities(parts.get("patches"), "patches", grids),
    )


def _scores(given: Any, observation: Observation) -> Floats:
    classes = observation.classes
    shape = len(observation.clips), len(classes)
    if hasattr(given, "columns") and set(given.columns) == set(classes):
        given = given[list(classes)]
    values = as_array(given, "scores")
    if values.shape == shape[:1]:
        return np.eye(len(classes))[[_index(label, classes) for label in values.tolist()]]
    if values.shape != shape:
        found = f"the shape {values.shape}" if values.ndim else type(given).__name__
        raise InputError(
            f"`predict` must return Classified, scores of the shape {shape} (clips, classes), or "
            f"a class for each of the {shape[0]:,} clips, not {found}."
        )
    scores = as_numbers(values, "scores")
    if np.isnan(scores).any():
        raise InputError(f"A score of clip {np.isnan(scores).any(axis=1).argmax()} is NaN.")
    return scores


def _index(label: Any, classes: Sequence[str]) -> int:
    if isinstance(label, str):
        if label not in classes:
            raise InputError(f"The estimate's '{label}' is not a class. {suggest(label, classes)}")
        return classes.index(label)
    if label not in range(len(classes)):
        raise InputError(
            f"The estimate's {label!r} is neither the name of a class nor an index from 0 to "
            f"{len(classes) - 1}. Scores need a column for each class."
        )
    return int(label)


def _probabilities(
    given: Any, name: str, shapes: Sequence[tuple[int, ...]]
) -> tuple[Floats, ...] | None:
    if given is None:
        return None
    if not hasattr(given, "__len__") or len(given) != len(shapes):
        raise InputError(f"The estimate's {name} need an array for each of {len(shapes):,} clips.")
    arrays = tuple(as_numbers(values, name) for values in given)
    for clip, (values, shape) in enumerate(zip(arrays, shapes, strict=True)):
        if values.shape != shape:
            raise InputError(
                f"The {name} of clip {clip} have the shape {values.shape}, not {shape}."
            )
        if (wrong := ~((values >= 0) & (values <= 1 + 1e-6))).any():
            raise InputError(
                f"The {name} of clip {clip} hold {values[wrong][0]}, not a probability from 0 to 1."
            )
    return arrays
