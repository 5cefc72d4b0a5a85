"""False alarms and power, on simulated runs of 30 seeds.

Quality is drawn afresh in each run, as if the algorithm ignored its seed. Each run is up to 60%
slower as a whole, which the fixed workload shows to within 10% each time. It does not show a
further 4% for each pair, 10% for each trial, or a slow first trial.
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


def runs(made, rng, shape, fault):
    """A base and a new run. `fault` strikes the first algorithm on the first scenario."""
    spread = rng.lognormal(0, 0.3, (*shape, SEEDS, 1, 1))
    errors = spread * rng.standard_normal((SEEDS, FRAMES, 2))
    work_s = rng.lognormal(-5, 1.5, (*shape, 1)) * rng.lognormal(0, 0.3, (*shape, SEEDS))
    for new in (False, True):
        own = errors * rng.lognormal(0, 0.02, spread.shape)
        pace = rng.uniform(1, 1.6)
        seconds = work_s * pace * rng.lognormal(0, 0.04, (*shape, 1))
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
            "pace_s": pace * rng.lognormal(-7, 0.1, seconds.shape),
            "memory_mb": 5 + rng.exponential(1, seconds.shape),
        }
        yield made(
            scenes={
                f"s{s}": {f"a{a}": {m: v[s, a] for m, v in scores.items()} for a in range(shape[1])}
                for s in range(shape[0])
            }
        )


def rate(made, shape, fault, metric=None):
    rng, failed = np.random.default_rng(0), 0
    repeats = REPEATS or (100 if shape == ALONE else 20)
    for _ in range(repeats):
        found = compare(*runs(made, rng, shape, fault)).regressions
        places = {(f.scenario, f.algorithm, f.metric) for f in found}
        failed += ("s0", "a0", metric) in places if metric else bool(found)
    print(f"\n{shape} {fault}: {failed / repeats:.1%} of {repeats}")
    return failed / repeats


@SHAPES
def test_unchanged_code_passes(made, shape):
    assert rate(made, shape, None) <= 0.01


@SHAPES
@pytest.mark.parametrize("fault", ["scaled", "noisy"])
def test_a_loss_of_five_percent_is_caught(made, shape, fault):
    assert rate(made, shape, fault, "rmse_m") >= 0.95


@SHAPES
def test_a_slowdown_by_half_is_caught(made, shape):
    assert rate(made, shape, "slow", "seconds") >= 0.95


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, count: rng.lognormal(0, 0.5, count),
        lambda rng, count: rng.exponential(1, count),
        lambda rng, count: rng.poisson(1, count),
    ],
    ids=["lognormal", "exponential", "counts"],
)
@pytest.mark.parametrize("count", [12, 30])
def test_skewed_scores_pass_even_if_drawn_afresh(made, draw, count):
    rng, repeats = np.random.default_rng(0), 10 * REPEATS or 150
    pairs = ([made({"a": {"rmse_m": draw(rng, count)}}) for _ in "12"] for _ in range(repeats))
    failed = np.mean([not compare(*pair) for pair in pairs])
    print(f"\n{count} seeds: {failed:.1%} of {repeats}")
    assert failed <= (0.01 if REPEATS else 0.02)  # the chance in a short simulation
