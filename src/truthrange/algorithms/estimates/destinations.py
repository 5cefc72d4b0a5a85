"""What an algorithm returned, as Destinations."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from truthrange.algorithms.estimates.parts import as_numbers
from truthrange.arrays import Floats, Ints
from truthrange.errors import InputError, suggest
from truthrange.tasks.destinations import NO_SITE, Destinations, is_probability, names_no_site

COLUMNS = ("probability", "site")


def as_destinations(estimate: Any, stops: int) -> Destinations:
    """Destinations, a dict or a DataFrame, checked to have a row for each of the `stops`."""
    return Destinations(probabilities_in(estimate, stops), sites_in(estimate, stops))


def _column(estimate: Any, name: str, stops: int) -> Any:
    if isinstance(estimate, Destinations):
        estimate = vars(estimate)
    if not isinstance(estimate, Mapping) and not hasattr(estimate, "columns"):
        raise InputError(
            "`predict` must return Destinations, or a dict or DataFrame with probability and "
            f"site, not {type(estimate).__name__}."
        )
    if name not in estimate:
        others = [str(key) for key in getattr(estimate, "columns", estimate) if key not in COLUMNS]
        hint = f" {suggest(name, others)}" if others else ""
        raise InputError(f"The estimate has no '{name}'.{hint}")
    values = estimate[name]
    shape = (len(values),) if isinstance(values, list | tuple) else np.shape(values)
    if shape != (stops,):
        raise InputError(
            f"The estimate's {name} has the shape {shape}, but there are {stops:,} stops. Give a "
            f"value for each, in their order; the site of a transient stop is {NO_SITE}."
        )
    if hasattr(values, "iloc") and _is_reordered(np.asarray(values.index)):
        raise InputError(
            f"The index of the estimate's {name} shows that its rows were reordered. "
            "Put them back in the order of the stops with sort_index()."
        )
    return values


def _is_reordered(index: Any) -> bool:
    rows = np.arange(len(index))
    return index.dtype.kind in "iu" and (index != rows).any() and (np.sort(index) == rows).all()


def probabilities_in(estimate: Any, stops: int) -> Floats:
    """(stops,) each from 0 to 1."""
    probability = as_numbers(_column(estimate, "probability", stops), "probability")
    if probability.size != stops:
        raise InputError("The estimate's probability must be one number for each stop.")
    probability = probability.flatten()
    wrong = ~is_probability(probability)
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(f"The probability of stop {row} is {probability[row]}, not from 0 to 1.")
    return probability


def sites_in(estimate: Any, stops: int) -> Ints:
    """Signed integers from NO_SITE up keep their values. Other labels are numbered from 0."""
    labels = _column(estimate, "site", stops)
    if isinstance(labels, np.ndarray) and labels.dtype.kind == "i":
        site: Ints = np.ma.filled(labels, NO_SITE).astype(np.int64)
        if site.min(initial=0) >= NO_SITE:
            return site
    items = labels.tolist() if hasattr(labels, "tolist") else labels
    try:
        named = [label for label in dict.fromkeys(items) if not names_no_site(label)]
    except TypeError:
        raise InputError("Each site must be a label, such as a number, text or a tuple.") from None
    number = {label: index for index, label in enumerate(named)}
    return np.array([number.get(label, NO_SITE) for label in items], dtype=np.int64)
