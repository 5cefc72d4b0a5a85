"""Nested parameters, one value at a time."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from truthrange.parameters import as_json


def leaves(value: Any, key: str = "", *, defaults: bool = True) -> Iterator[tuple[str, Any]]:
    """Each single value by its dotted key; without `defaults`, only those that differ from it."""
    inside: list[tuple[Any, Any]] = []
    if isinstance(value, BaseModel):
        inside = [(name, item) for name, item in value if defaults or _chosen(value, name, item)]
    elif isinstance(value, dict | list | tuple) and value:
        inside = list(value.items() if isinstance(value, dict) else enumerate(value))
    else:
        yield key, value
    for name, item in inside:
        yield from leaves(item, f"{key}.{name}" if key else str(name), defaults=defaults)


def _chosen(model: BaseModel, name: str, value: Any) -> bool:
    field = type(model).model_fields.get(name)
    if field is None or field.is_required():
        return True
    return bool(as_json(value) != as_json(field.get_default(call_default_factory=True)))
