"""How fast the machine is at this moment, by the CPU time of a small fixed workload.

Other work slows a core even in CPU time, through shared caches and hardware threads. Every stored
baseline rests on this workload, so it must never change.
"""

import time

import numpy as np

FIRST_TRIALS = 64
"""A worker measures after each of these, and from then on for this share of its time:"""
SHARE = 0.02

_SMALL, _MATRIX = np.eye(4) + 0.1, np.cos(np.arange(48.0 * 48)).reshape(48, 48)
_VECTOR = np.cos(np.arange(4096.0) ** 2)


class Pace:
    """One worker's measurements."""

    def __init__(self) -> None:
        self._count = 0
        self._last_s = self._due_s = 0.0

    def after_trial_s(self) -> float:
        """The workload's time around the trial that has just ended."""
        if self._count >= FIRST_TRIALS and time.monotonic() < self._due_s:
            return self._last_s
        before_s, self._last_s = self._last_s, _workload_s()
        self._count += 1
        self._due_s = time.monotonic() + self._last_s / SHARE
        return ((before_s or self._last_s) + self._last_s) / 2


def _workload_s() -> float:
    """The shorter of two rounds, as the first finds the caches as the trial left them."""
    return min(_round_s(), _round_s())


def _round_s() -> float:
    """About equal parts of the interpreter, small arrays, matrix products and long arrays."""
    start_s = time.thread_time()
    table: dict[int, float] = {}
    for step in range(750):
        table[step % 64] = table.get(step % 61, 0.0) * 0.5 + step
    for _ in range(30):
        (_SMALL @ _SMALL + _SMALL).sum()
    for _ in range(10):
        np.matmul(_MATRIX, _MATRIX)
    for _ in range(2):
        np.sort(np.exp(_VECTOR) * _VECTOR)
    return time.thread_time() - start_s
