"""The gate's rules, on runs made by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_rel

from truthrange import InputError
from truthrange.evaluation.regression.gate import compare

RNG = np.random.default_rng(0)
ERROR = RNG.lognormal(0, 0.3, 30)
JITTER = RNG.lognormal(0, 0.01, 30)
WILD = RNG.lognormal(0, 0.3, 30)
WILD /= np.exp(np.log(WILD).mean())


@pytest.fixture(scope="session")
def judged(made):
    """The verdict on each metric of one algorithm, `a`."""

    def judged(base, new, scene=None, **options):
        runs = (made({"a": scores}, **scene or {}) for scores in (base, new))
        return {f.metric: f.verdict for f in compare(*runs, **options).findings}

    return judged


@pytest.mark.parametrize(
    ("metric", "base", "factor", "verdict"),
    [
        ("rmse_m", ERROR, 1.05, "regression"),
        ("rmse_m", ERROR, 0.95, "improvement"),
        ("rmse_m", ERROR, 1.01, "unchanged"),  # significant, but small
        ("rmse_m", ERROR, 1.05 * WILD, "undecided"),  # large, but not significant
        ("hota", ERROR / 3, 0.95, "regression"),
        ("hota", ERROR / 3, 1.05, "improvement"),
        ("nees", 2 * JITTER, 2, "regression"),
        ("nees", 2 * JITTER, 0.5, "regression"),
        ("nees", 8 * JITTER, 0.25, "improvement"),
        ("nees", 2 * JITTER, 1.1, "unchanged"),
        ("seconds", ERROR, 1.5, "regression"),
        ("seconds", ERROR, 1.3, "undecided"),
        ("seconds", ERROR, 1.1, "unchanged"),
        ("seconds", ERROR, 0.5, "improvement"),
        ("seconds", ERROR * 1e-6, 2, "unchanged"),
        ("memory_mb", ERROR * 100, 1.5, "regression"),
        ("memory_mb", ERROR, 3, "unchanged"),
    ],
)
def test_direction_significance_and_size(judged, metric, base, factor, verdict):
    assert judged({metric: base}, {metric: base * factor * JITTER})[metric] == verdict


def test_p_is_corrected_over_all_that_moved(made):
    new = ERROR * 1.2 * WILD
    base = made({name: {"rmse_m": ERROR} for name in "abcd"})
    moved = {"a": new, "b": ERROR * WILD, "c": ERROR / WILD, "d": ERROR}
    found = compare(base, made({name: {"rmse_m": v} for name, v in moved.items()})).findings
    p = next(f.p for f in found if f.algorithm == "a")
    assert p == pytest.approx(3 * ttest_rel(np.log(new), np.log(ERROR)).pvalue)


@pytest.mark.parametrize(
    ("base", "new", "repeats", "verdict"),
    [
        ([1.0], [1.05], True, "regression"),
        ([1.0], [1.01], True, "unchanged"),
        ([1.0] * 12, [1.05] * 12, True, "regression"),
        ([1.0, 2, 3], [1.1, 2.1, 6], False, "regression"),
        ([1.0, 2, 3], [0.9, 2.5, 4], False, "undecided"),
        (ERROR, np.r_[ERROR[:28], 50, 60], False, "regression"),  # two lost tracks
    ],
)
def test_where_no_test_has_power(judged, base, new, repeats, verdict):
    assert judged({"rmse_m": base}, {"rmse_m": new}, {"repeats": repeats}) == {"rmse_m": verdict}


@pytest.mark.parametrize("damaged", [1, 2, 4, 7])
@pytest.mark.parametrize(
    ("metric", "base", "broken"),
    [
        ("rmse_m", ERROR[:12], 300.0),
        ("rmse_m", np.arange(12.0) % 3, 300.0),
        ("hota", 0.95 * JITTER[:12], -1),
    ],
)
def test_a_gross_loss_on_a_few_seeds_fails(judged, metric, base, broken, damaged):
    """Even where every other seed got a little better."""
    new = base * (1.002 if metric == "hota" else 0.7)
    new[:damaged] = broken
    assert judged({metric: base}, {metric: new}) == {metric: "regression"}


def test_one_huge_loss_does_not_hide_many_small_ones(judged):
    base = np.r_[0.0, 20 * ERROR[1:]]
    new = base + np.r_[90.0, JITTER[1:] - 0.9]
    assert ttest_rel(new, base).pvalue > 0.1
    assert judged({"rmse_m": base}, {"rmse_m": new}) == {"rmse_m": "regression"}


def test_few_timings(judged):
    assert judged({"seconds": [1.0]}, {"seconds": [1.6]})["seconds"] == "undecided"
    assert judged({"seconds": [1.0]}, {"seconds": [3.0]})["seconds"] == "regression"
    assert judged({"seconds": [1.0] * 3}, {"seconds": [1.5, 1.9, 1.6]})["seconds"] == "regression"


def test_strict_fails_what_is_undecided(made):
    runs = [made({"a": {"rmse_m": values}}) for values in (ERROR, ERROR * 1.05 * WILD)]
    assert compare(*runs) and not compare(*runs, strict=True)
    assert "30 seeds cannot rule out a loss" in repr(compare(*runs))


@pytest.mark.parametrize(
    ("pace", "factors", "slower"),
    [
        (1.7, (1.7, 1.6, 1.8), ""),  # a busy machine
        (1.3, (1.3, 1.3, 1.95), "c"),
        (0.6, (0.6, 0.6, 0.9), "c"),  # the base was run on a busy one
        (0.7, (1.05, 1.05, 1.05), "abc"),  # and a library that all use has slowed
        (1, (0.3, 0.3, 1.2), ""),
    ],
)
def test_a_fixed_workload_shows_how_busy_the_machine_was(made, pace, factors, slower):
    base = made({name: {"seconds": ERROR, "pace_s": JITTER} for name in "abc"})
    times = zip("abc", factors, strict=True)
    new = made({n: {"seconds": ERROR * f, "pace_s": pace * JITTER[::-1]} for n, f in times})
    assert "".join(f.algorithm for f in compare(base, new).regressions) == slower


def test_load_that_spares_some_trials_is_no_slowdown(judged):
    load = np.r_[np.ones(5), np.full(25, 1.6)]
    assert judged({"seconds": JITTER}, {"seconds": JITTER * load})["seconds"] == "undecided"


@pytest.mark.parametrize("machine", ["there", None])
def test_another_machine_is_judged_on_memory_and_not_on_time(made, machine):
    base = made({"a": {"seconds": ERROR, "memory_mb": ERROR}})
    new = made({"a": {"seconds": ERROR * 9, "memory_mb": ERROR + 50}}, machine=machine)
    found = {f.metric: f.verdict for f in compare(base, new).findings}
    assert (found["seconds"], found["memory_mb"]) == ("not judged", "regression")


def test_a_diagnostic_fails_only_an_algorithm_that_got_no_better(judged):
    base = {"hota": ERROR / 3, "false_sites": ERROR, "switches": ERROR}
    new = base | {"false_sites": ERROR * 2, "switches": ERROR * 2}
    assert judged(base, new) == {"hota": "unchanged", "false_sites": "regression"}
    better = new | {"hota": ERROR / 2.5}
    assert judged(base, better) == {"hota": "improvement", "false_sites": "note"}
    assert set(judged(base, better, metrics=["false_sites", "switches"]).values()) == {"regression"}


def test_sizes_and_ignored_metrics(judged):
    base, new = {"rmse_m": ERROR, "hota": ERROR}, {"rmse_m": ERROR * 1.1, "hota": ERROR}
    for size, verdict in [("20%", "unchanged"), ("5%", "regression"), (0.5, "unchanged")]:
        assert judged(base, new, sizes={"rmse_m": size})["rmse_m"] == verdict
    assert judged(base, new, ignore=["rmse_m"]) == {"hota": "unchanged"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": ["rmse"]}, "Did you mean 'rmse_m'"),
        ({"metrics": []}, "no metric is left"),
        ({"ignore": "seconds"}, "a list"),
        ({"sizes": {"rmse_m": "-5%"}}, "such as 5%"),
        ({"sizes": {"rmse_m": "nan"}}, "such as 5%"),
    ],
)
def test_bad_options(judged, options, message):
    with pytest.raises(InputError, match=message):
        judged({"rmse_m": ERROR}, {"rmse_m": ERROR}, **options)


@pytest.mark.parametrize(
    ("before", "after", "passes"),
    [
        *((None, status, False) for status in ("error", "timeout", "crashed", "skipped")),
        (None, "missing", False),
        ("missing", None, False),
        ("skipped", "error", False),
        ("error", "timeout", True),
        ("skipped", "skipped", True),
        ("error", None, True),
    ],
)
def test_trials_that_are_not_ok(made, before, after, passes):
    base, new = (
        made({"a": {"rmse_m": ERROR, "not_ok": {3: status} if status else {}}})
        for status in (before, after)
    )
    assert compare(base, new).passed == passes


@pytest.mark.parametrize("status", ["error", "skipped"])
def test_runs_with_nothing_to_judge_do_not_pass_in_silence(made, status):
    run = made({"a": {"rmse_m": [None], "not_ok": {0: status}}})
    assert "no score to judge" in repr(compare(run, run))
    assert not compare(run, run, strict=True)


def test_what_is_lost_is_a_regression_and_what_is_new_is_shown(made):
    entry = {"rmse_m": ERROR, "nees": ERROR}
    whole = made(scenes={"town": {"a": entry, "b": entry}, "port": {"a": entry}})
    less = {"a": {"rmse_m": [None, *ERROR[1:20]]}}
    assert [str(f) for f in compare(whole, made(less)).regressions] == [
        "town: the new run lacks seeds 20, 21, 22, 23, 24 and 5 more",
        "a on town, rmse_m: has lost its value on seed 0",
        "a on town, nees: has lost its value on seeds 0, 1, 2, 3, 4 and 15 more",
        "b on town: missing from the new run",
        "port: the scenario is missing from the new run",
    ]
    grown = compare(made(less), whole)
    assert grown and [f.place for f in grown.remarkable] == ["b on town", "a on port"]


def test_pairs_by_seed_and_not_by_position(made):
    base, new = made({"a": {"rmse_m": ERROR[9:]}}, first_seed=9), made({"a": {"rmse_m": ERROR}})
    assert not compare(base, new).remarkable


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"version": 2}, "version was 1 and is 2"),
        ({"parameters": {"ir": {"noise_m": 2}}}, "ir.noise_m was 1 and is 2"),
        ({"data": "other"}, "recorded data differs"),
    ],
)
def test_other_episodes_are_refused(made, fields, message):
    usual, scores = {"parameters": {"ir": {"noise_m": 1}}}, {"a": {"rmse_m": ERROR}}
    with pytest.raises(InputError, match=message):
        compare(made(scores, **usual), made(scores, **usual | fields))


@pytest.mark.parametrize(
    ("grown", "key"),
    [
        ({"ir": {"noise_m": 1, "bias_m": 0}, "cars": [{"at": 1}]}, "ir.bias_m"),
        ({"ir": {"noise_m": 1}, "cars": [{"at": 1, "mass_kg": 9}]}, "cars.0.mass_kg"),
    ],
)
def test_a_parameter_of_a_later_release_pairs_while_at_its_default(made, grown, key):
    scores, chosen = {"a": {"rmse_m": ERROR}}, ["ir.noise_m", "cars.0.at"]
    old = made(scores, parameters={"ir": {"noise_m": 1}, "cars": [{"at": 1}]}, chosen=chosen)
    new = made(scores, parameters=grown, chosen=chosen)
    assert compare(old, new) and compare(new, old)
    with pytest.raises(InputError, match=f"{key} was absent"):
        compare(old, made(scores, parameters=grown, chosen=[*chosen, key]))


VALUE = st.one_of(st.none(), st.just(0.0), st.floats(-1e100, 1e100))


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(VALUE, VALUE), min_size=1, max_size=12))
def test_any_scores_get_a_verdict_and_equal_ones_pass(made, pairs):
    metrics = ("rmse_m", "hota", "nees", "seconds", "memory_mb")
    base, new = (made({"a": dict.fromkeys(metrics, own)}) for own in zip(*pairs, strict=True))
    assert compare(base, base).passed
    assert "nan" not in repr(compare(base, new))
