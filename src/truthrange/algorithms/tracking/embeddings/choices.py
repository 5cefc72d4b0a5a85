"""From what a user writes for `embedding` to the transformers that it offers."""

from collections.abc import Mapping
from typing import Any

from truthrange.algorithms.estimators import EstimatorKind, check_settings
from truthrange.algorithms.tracking.embeddings.named import METHODS, Embedding
from truthrange.errors import InputError, suggest

Candidates = dict[str, Any]
"""Unfitted transformers by name."""

_TRANSFORMER = EstimatorKind("transformer", "fit_transform", {"n_components": 2})


def read_choices(embedding: Any, neighbours: int = 12) -> list[Candidates]:
    """The candidates of each item of a list, or of the one item that is given."""
    items = embedding if isinstance(embedding, list | tuple) else [embedding]
    if not items:
        raise InputError("the list is empty: give one embedding for each vehicle.")
    return [_candidates(item, neighbours) for item in items]


def _candidates(item: Any, neighbours: int) -> Candidates:
    name, settings = _TRANSFORMER.split(item)
    if not isinstance(name, str):
        return {type(item).__name__: _TRANSFORMER.build(item)}
    if name == "auto":
        if isinstance(item, Mapping):
            raise InputError("expected {use: one embedding, set: {its parameters}}.")
        return {method: Embedding(method, n_neighbors=neighbours) for method in METHODS}
    if ":" in name:
        return {name: _TRANSFORMER.build(item)}
    if name not in METHODS:
        raise InputError(f"unknown embedding '{name}'. {suggest(name, ['auto', *METHODS])}")
    check_settings(name, settings, METHODS[name]().get_params().keys() - {"n_components"})
    return {name: Embedding(name, n_neighbors=neighbours, settings=settings)}
