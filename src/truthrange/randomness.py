"""Named random streams: what one component draws never moves another."""

import hashlib
import numbers
from dataclasses import dataclass

import numpy as np

from truthrange.errors import InputError


@dataclass(frozen=True)
class Streams:
    """Generators that depend on a seed and a name alone, in any process and any order."""

    seed: int
    scope: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        whole = isinstance(self.seed, numbers.Integral) and not isinstance(self.seed, bool)
        if not whole or self.seed < 0:
            raise InputError(f"seed: must be a whole number from 0 up, not {self.seed!r}.")

    def __call__(self, name: str) -> np.random.Generator:
        """The stream `name`, from its start."""
        digest = hashlib.sha256(repr((int(self.seed), *self.scope, name)).encode()).digest()
        return np.random.default_rng(int.from_bytes(digest[:16]))

    def within(self, scope: str) -> "Streams":
        """An independent family of streams."""
        return Streams(self.seed, (*self.scope, scope))
