"""Do two runs hold the same episodes? That never depends on where their files lay."""

from collections.abc import Iterator
from typing import Any

from truthrange.evaluation.regression.findings import listed_seeds
from truthrange.evaluation.regression.snapshot import Scene
from truthrange.evaluation.tournament.signature import TOLERANCE

_ABSENT = object()


def unlike(base: Scene, new: Scene) -> list[str]:
    """Why their episodes differ; nothing if they do not."""
    if found := list(differences(_nature(base), _nature(new))):
        return found
    # A parameter that one release lacks changes nothing while it stays at its default.
    chosen = [*base.chosen, *new.chosen]
    if found := list(differences(base.parameters, new.parameters, chosen)):
        return found
    if base.data != new.data:
        return ["its recorded data differs"]
    before, after = (dict(zip(s.seeds, s.signatures, strict=False)) for s in (base, new))
    moved = [
        seed
        for seed, then in before.items()
        if then is not None and (now := after.get(seed)) is not None and abs(now - then) > TOLERANCE
    ]
    return [f"it gives other episodes on {listed_seeds(moved)}"] if moved else []


def differences(
    base: Any, new: Any, chosen: list[str] | None = None, key: str = ""
) -> Iterator[str]:
    """Each value that differs, in words. With `chosen`, a key on one side counts only if there."""
    if isinstance(base, list) and isinstance(new, list) and len(base) == len(new):
        base, new = dict(enumerate(base)), dict(enumerate(new))
    if isinstance(base, dict) and isinstance(new, dict):
        for name in base | new:
            inner = f"{key}.{name}" if key else str(name)
            yield from differences(base.get(name, _ABSENT), new.get(name, _ABSENT), chosen, inner)
    elif base != new:
        one_sided = base is _ABSENT or new is _ABSENT
        if not one_sided or chosen is None or any(_nested(key, other) for other in chosen):
            before, after = ("absent" if value is _ABSENT else value for value in (base, new))
            yield f"{key} was {before!s:.60} and is {after!s:.60}"


def _nested(a: str, b: str) -> bool:
    return f"{a}.".startswith(f"{b}.") or f"{b}.".startswith(f"{a}.")


def _nature(scene: Scene) -> dict[str, Any]:
    return {"class": scene.use.rpartition(":")[2], "task": scene.task, "version": scene.version}
