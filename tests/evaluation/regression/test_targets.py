"""False alarms and power, on simulated runs of 30 seeds.

Quality is drawn afresh in each run, as if the algorithm ignored its seed. Each run is up to 30%
slower as a whole; on top of that come 3% for each pair, 10% for each trial, and a slow first trial.
Set TRUTHRANGE_GATE_REPEATS for more precise rates, which `pytest -s` prints.
"""

import os

import numpy as np
import pytest

from truthrange.evaluation.regression.gate import compare

SEEDS, FRAMES = 30, 100
REPEATS = int(os.environ.get("TRUTHRANGE_GATE_REPEATS", 0))
ALONE, MANY = (1, 1), (4, 5)
SHAPES = pytest.mark.parametrize("shape", [ALONE, MANY], ids=["1 pair", "20 pairs"])


def runs(made, rng, shape, fault, busiest):
    """A base and a new run. `fault` strikes the first algorithm on the first scenario."""
    spread = rng.lognormal(0, 0.3, (*shape, SEEDS, 1, 1))
    errors = spread * rng.standard_normal((SEEDS, FRAMES, 2))
    work_s = rng.lognormal(-5, 1.5, (*shape, 1)) * rng.lognormal(0, 0.3, (*shape, SEEDS))
    for new in (False, True):
        own = errors * rng.lognormal(0, 0.02, spread.shape)
        seconds = work_s * rng.uniform(1, busiest) * rng.lognormal(0, 0.03, (*shape, 1))
        seconds = seconds * rng.lognormal(0, 0.1, seconds.shape)
        seconds[..., 0] += 0.003
        if new and fault == "scaled":
            own[0, 0] *= 1.05
        if new and fault == "noisy":
            own[0, 0] += (1.05**2 - 1) ** 0.5 * spread[0, 0] * rng.standard_normal(own.shape[2:])
        if new and fault == "slow":
            seconds[0, 0] *= 1.5
        distance = np.sqrt(np.einsum("...i,...i", own, own))
        scores = {
            "rmse_m": np.sqrt((distance**2).mean(-1)),
            "gospa_m": distance.mean(-1),
            "hota": 1 - distance.mean(-1) / 20,
            "nees": (distance**2).mean(-1) / spread[..., 0, 0] ** 2,
            "false_sites": rng.poisson(2, seconds.shape),
            "seconds": seconds,
            "memory_mb": 5 + rng.exponential(1, seconds.shape),
        }
        yield made(
            scenes={
                f"s{s}": {f"a{a}": {m: v[s, a] for m, v in scores.items()} for a in range(shape[1])}
                for s in range(shape[0])
            }
        )


def rate(made, shape, fault, metric=None, busiest=1.3):
    rng, failed = np.random.default_rng(0), 0
    repeats = REPEATS or (30 if fault and shape == MANY else 100)
    for _ in range(repeats):
        found = compare(*runs(made, rng, shape, fault, busiest)).regressions
        places = {(f.scenario, f.algorithm, f.metric) for f in found}
        failed += ("s0", "a0", metric) in places if metric else bool(found)
    print(f"\n{shape} {fault} {busiest}: {failed / repeats:.1%} of {repeats}")
    return failed / repeats


@SHAPES
def test_unchanged_code_passes(made, shape):
    assert rate(made, shape, None) <= 0.01


@SHAPES
@pytest.mark.parametrize("fault", ["scaled", "noisy"])
def test_a_loss_of_five_percent_is_caught(made, shape, fault):
    assert rate(made, shape, fault, "rmse_m") >= 0.95


@pytest.mark.parametrize(("shape", "busiest"), [(MANY, 1.3), (ALONE, 1.05)])
def test_a_slowdown_by_half_is_caught(made, shape, busiest):
    assert rate(made, shape, "slow", "seconds", busiest) >= 0.95


@pytest.mark.parametrize(("shape", "least"), [(ALONE, 0.7), ((1, 2), 0.9)])
def test_with_few_rivals_a_busy_base_run_hides_some_slowdowns(made, shape, least):
    """Below the aim of 95%, as the manual says."""
    assert rate(made, shape, "slow", "seconds") >= least
