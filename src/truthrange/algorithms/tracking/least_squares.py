"""Many small least-squares problems solved at once; SciPy takes them one at a time."""

from collections.abc import Callable

import numpy as np

from truthrange.arrays import Floats

Objective = Callable[[Floats], tuple[Floats, Floats, Floats]]
"""From states (s, d) to their costs (s,), JᵀJ (s, d, d) and Jᵀr (s, d)."""


def minimise(evaluate: Objective, seeds: Floats, damping: float) -> tuple[Floats, Floats, Floats]:
    """Levenberg–Marquardt from each seed (s, d). Returns the states, their costs and JᵀJ."""
    states, dampings = seeds.copy(), np.full(len(seeds), damping)
    cost, information, pull = evaluate(states)
    for _ in range(60):
        ridge = (dampings[:, None, None] * information + 1e-18) * np.eye(seeds.shape[1])
        step = np.linalg.solve(information + ridge, pull[..., None])[..., 0]
        if ((step * pull).sum(axis=1) < 1e-9).all():
            break
        tried = evaluate(states + step)
        better = tried[0] < cost
        for kept, new in zip(
            (states, cost, information, pull), (states + step, *tried), strict=True
        ):
            kept[better] = new[better]
        dampings = np.clip(np.where(better, dampings / 5, dampings * 5), 1e-9, 1e9)
    return states, cost, information
