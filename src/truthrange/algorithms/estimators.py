"""From what a user writes for a scikit-learn estimator to a blank, seeded instance."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from truthrange.algorithms.loading import load
from truthrange.errors import InputError, suggest


@dataclass(frozen=True)
class EstimatorKind:
    """Such as a transformer, known by its `fit_transform`."""

    noun: str
    method: str
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Given to a class that accepts them, unless the user's settings say otherwise."""

    def build(self, item: Any) -> Any:
        """From `package.module:Class`, `{use: package.module:Class, set: {...}}` or an instance.

        The result is a blank copy, with every unset `random_state` fixed so that a trial repeats.
        """
        from sklearn.base import clone

        item, settings = self.split(item)
        if isinstance(item, str) and ":" in item:
            item = self._imported(item, settings)
        if inspect.isclass(item) or not self._fits(item):
            raise InputError(
                f"expected a name such as package.module:Class, or an instance of a scikit-learn "
                f"{self.noun}, not {item!r}."
            )
        unset = [key for key, value in item.get_params().items() if value is None]
        return clone(item).set_params(**{k: 0 for k in unset if k.endswith("random_state")})

    def split(self, item: Any) -> tuple[Any, Mapping[str, Any]]:
        """The two halves of `{use: ..., set: {...}}`. Anything else has no settings."""
        if not isinstance(item, Mapping):
            return item, {}
        for key in item.keys() - {"use", "set"}:
            raise InputError(f"unknown key '{key}'. {suggest(key, ['use', 'set'])}")
        name, settings = item.get("use"), item.get("set", {})
        if not (isinstance(name, str) and isinstance(settings, Mapping)):
            raise InputError(f"expected {{use: one {self.noun}, set: {{its parameters}}}}.")
        return name, settings

    def _imported(self, path: str, settings: Mapping[str, Any]) -> Any:
        found = load(path)
        if not (inspect.isclass(found) and self._fits(found)):
            raise InputError(f"{path} is not the class of a scikit-learn {self.noun}.")
        accepted = inspect.signature(found).parameters
        check_settings(path, settings, accepted)
        try:
            return found(**{k: v for k, v in self.defaults.items() if k in accepted} | {**settings})
        except TypeError as error:
            raise InputError(f"{path} cannot be built: {error}.") from None

    def _fits(self, thing: Any) -> bool:
        return hasattr(thing, "get_params") and hasattr(thing, self.method)


def check_settings(name: str, settings: Mapping[str, Any], known: Iterable[str]) -> None:
    """Refuse a setting that is not among the `known` parameters of `name`."""
    known = set(known)
    for key in settings.keys() - known:
        raise InputError(f"{name} takes no parameter '{key}'. {suggest(key, known)}")
