"""From what a user writes for `embedding` to the transformers that it offers."""

import inspect
import pkgutil
from collections.abc import Mapping
from typing import Any

from sklearn.base import clone

from truthrange.algorithms.tracking.embeddings.named import METHODS, Embedding
from truthrange.errors import InputError, suggest

Candidates = dict[str, Any]
"""Unfitted transformers by name."""


def read_choices(embedding: Any, neighbours: int = 12) -> list[Candidates]:
    """The candidates of each item of a list, or of the one item that is given."""
    items = embedding if isinstance(embedding, list | tuple) else [embedding]
    if not items:
        raise InputError("the list is empty: give one embedding for each vehicle.")
    return [_candidates(item, neighbours) for item in items]


def _candidates(item: Any, neighbours: int) -> Candidates:
    settings: Any = {}
    if isinstance(item, Mapping):
        for key in item.keys() - {"use", "set"}:
            raise InputError(f"unknown key '{key}'. {suggest(key, ['use', 'set'])}")
        item, settings = item.get("use"), item.get("set", {})
        if not (isinstance(item, str) and isinstance(settings, Mapping)) or item == "auto":
            raise InputError("expected {use: one embedding, set: {its parameters}}.")
    if not isinstance(item, str):
        return {type(item).__name__: _seeded(item)}
    if item == "auto":
        return {name: Embedding(name, n_neighbors=neighbours) for name in METHODS}
    if ":" in item:
        return {item: _seeded(_imported(item, settings))}
    if item not in METHODS:
        raise InputError(f"unknown embedding '{item}'. {suggest(item, ['auto', *METHODS])}")
    _check_keys(item, settings, METHODS[item]().get_params().keys() - {"n_components"})
    return {item: Embedding(item, n_neighbors=neighbours, settings=settings)}


def _imported(path: str, settings: Mapping[str, Any]) -> Any:
    """An instance of `package.module:Class`, with two components unless `settings` say more."""
    try:
        found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{path} cannot be imported: {error}.") from None
    if not (inspect.isclass(found) and _transforms(found)):
        raise InputError(f"{path} is not the class of a scikit-learn transformer.")
    accepted = inspect.signature(found).parameters
    _check_keys(path, settings, set(accepted))
    try:
        return found(**({"n_components": 2} if "n_components" in accepted else {}) | {**settings})
    except TypeError as error:
        raise InputError(f"{path} cannot be built: {error}.") from None


def _seeded(transformer: Any) -> Any:
    """A blank copy, with every unset `random_state` fixed so that a trial repeats."""
    if inspect.isclass(transformer) or not _transforms(transformer):
        raise InputError(
            "expected a name, package.module:Class or an instance of a scikit-learn transformer, "
            f"not {transformer!r}."
        )
    unset = [key for key, value in transformer.get_params().items() if value is None]
    return clone(transformer).set_params(**{k: 0 for k in unset if k.endswith("random_state")})


def _transforms(thing: Any) -> bool:
    return hasattr(thing, "get_params") and hasattr(thing, "fit_transform")


def _check_keys(name: str, settings: Mapping[str, Any], known: set[str]) -> None:
    for key in settings.keys() - known:
        raise InputError(f"{name} takes no parameter '{key}'. {suggest(key, known)}")
