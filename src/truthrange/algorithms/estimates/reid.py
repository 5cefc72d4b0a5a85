"""What an algorithm returned, as Matches."""

from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truthrange.algorithms.estimates.parts import as_array, as_numbers, parts_of
from truthrange.arrays import Ints
from truthrange.errors import InputError
from truthrange.tasks.reid import NEW, Matches, Observation

_KEYS = tuple(field.name for field in fields(Matches))


def as_matches(estimate: Any, observation: Observation) -> Matches:
    """Matches, a dict of its fields, or distances (probes, gallery)."""
    parts = parts_of(estimate, Matches, _KEYS)
    probes, gallery = len(observation.probes), len(observation.gallery)
    distances, novelty, recognised, drawing = map(parts.get, _KEYS)
    if drawing is not None and not callable(drawing):
        raise InputError("The estimate's drawing must be a function of a gallery image's index.")
    return Matches(
        _numbers(distances, "distances", (probes, gallery)),
        None if novelty is None else _numbers(novelty, "novelty", (probes,)).astype(np.float64),
        None if recognised is None else _decisions(recognised, probes, gallery),
        None if drawing is None else partial(_drawn, drawing),
    )


def _drawn(drawing: Callable[[int], Any], index: int) -> NDArray[np.uint8]:
    """Floats from 0 to 1 would come out black."""
    pixels = np.asarray(drawing(index))
    if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,):
        raise InputError(
            "The estimate's drawing must give (height, width, 3) RGB as uint8, not "
            f"{pixels.dtype} of the shape {pixels.shape}."
        )
    return pixels


def _numbers(given: Any, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """Single precision stays as it is: a large matrix is not copied."""
    values = as_array(given, name)
    if values.shape != shape:
        found = f"the shape {values.shape}" if values.ndim else type(given).__name__
        axes = "(probes, gallery)" if len(shape) == 2 else "(one for each probe)"
        hint = " Transpose it." if values.shape == shape[::-1] else ""
        raise InputError(
            f"The estimate's {name} must have the shape {shape} {axes}, not {found}.{hint}"
        )
    if values.dtype != np.float32 or hasattr(values, "filled"):
        values = as_numbers(values, name)
    if values.size and np.isnan(values.min()):
        probe = np.argwhere(np.isnan(values))[0, 0]
        raise InputError(
            f"The estimate's {name}: NaN for probe {probe}. Use infinity for 'not alike at all'."
        )
    return values


def _decisions(given: Any, probes: int, gallery: int) -> Ints:
    values = _numbers(given, "recognised", (probes,))
    wrong = (values != values.round()) | (values < NEW) | (values >= gallery + np.arange(probes))
    if wrong.any():
        probe = int(wrong.argmax())
        raise InputError(
            f"The estimate recognises probe {probe} as {values[probe]:g}, which is not NEW "
            f"({NEW}), one of {gallery:,} gallery images, or an earlier probe j as {gallery} + j."
        )
    return values.astype(np.int64)
