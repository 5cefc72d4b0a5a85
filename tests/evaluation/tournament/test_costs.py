"""`memory_mb` and `seconds` against allocations and delays of known size."""

import sys

import pytest

import truthrange as tr

SCENE = "fusion/one-vehicle"
LARGE = "np.ones({} * 125_000).sum()"
SMALL = "kept = [np.ones(125) for _ in range({} * 1000)]"
OBJECTS = "kept = [float(i) for i in range({} * 25_000)]"  # 32 bytes each, and a pointer

linux = pytest.mark.skipif(sys.platform != "linux", reason="memory is measured on Linux alone")


@pytest.fixture
def costs(tracker):
    """Run the bodies in turn in one worker, for each seed. Returns each one's values."""

    def costs(metric, bodies, seeds=2, top=""):
        algorithms = [
            {"use": tracker(f"t{index}.py", body, top=top), "name": str(index)}
            for index, body in enumerate(bodies)
        ]
        results = tr.run(SCENE, "out", algorithms=algorithms, seeds=seeds, jobs=1)
        assert results.failed == 0
        return [[trial.scores[metric] for trial in own] for own in results.trials.values()]

    return costs


@linux
@pytest.mark.parametrize(
    ("allocate", "overhead", "error_mb"),
    # Python's own allocator cannot give back the gaps between its objects, which a trial may fill.
    [(LARGE, 1.0, 1), (SMALL, 1.14, 2), (OBJECTS, 1.0, 8)],
    ids=["large", "small", "objects"],
)
def test_memory_is_what_was_allocated_after_any_trial(costs, allocate, overhead, error_mb):
    sizes_mb = [0, 20, 60, 20, 5, 0, 5]
    found = costs("memory_mb", [allocate.format(size) for size in sizes_mb])
    for size_mb, values in zip(sizes_mb, found, strict=True):
        assert values == pytest.approx([size_mb * overhead] * 2, rel=0.1, abs=error_mb)


@linux
def test_memory_that_the_scene_or_a_leak_left_behind_hides_nothing(costs):
    fragments = "KEPT.extend([np.ones(1250) for _ in range(4000)][::50])"
    cycle = "ring = [np.ones(40 * 125_000)]; ring.append(ring)"
    collects = f"import gc; gc.collect(); {LARGE.format(20)}"
    found = costs("memory_mb", [fragments, SMALL.format(20), cycle, collects], top="KEPT = []")
    assert found[1] == pytest.approx([22.8] * 2, abs=3)
    assert found[3] == pytest.approx([20] * 2, abs=2)


@linux
def test_memory_leaves_out_imports_and_compilation_but_not_what_surrounds_them(costs, write):
    write("heavy.py", "import numpy as np\nTABLE = np.ones(50 * 125_000)\nnp.ones(10**7).sum()")
    held = "held = np.ones(10 * 125_000)\n"
    compiles = "import numba; numba.njit(lambda a: a[0] + 1)(held)\n"
    bodies = [
        f"{held}import heavy\n{LARGE.format(20)}",
        f"{LARGE.format(30)}\nimport colorsys, wave",
        f"{held}{compiles}{LARGE.format(20)}",
    ]
    for values in costs("memory_mb", bodies):
        assert values == pytest.approx([30] * 2, abs=3)


FEATURES = """
import time
import numpy as np
from truthrange.reuse import reused

def spend(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass

@reused
def inner(size):
    import slow
    spend(0.05)
    open("computed", "a").write("i")
    return np.ones(size)

@reused
def outer(size):
    spend(0.05)
    open("computed", "a").write("o")
    return inner(size) + 1
"""


def test_a_reused_result_is_computed_once_and_charged_to_every_trial(costs, write, tmp_path):
    write("features.py", FEATURES)
    write("slow.py", "import features\nfeatures.spend(0.2)")
    bodies = ["inner(3)", "inner(3)", "outer(3)", "outer(3)", "pass"]
    found = costs("seconds", bodies, top="from features import inner, outer")
    assert (tmp_path / "computed").read_text() == "io"
    for cost_s, values in zip([0.05, 0.05, 0.1, 0.1, 0], found, strict=True):
        assert values == pytest.approx([cost_s] * 2, abs=0.02)


@linux
def test_a_reused_result_weighs_the_same_on_every_trial(costs, write):
    write("features.py", FEATURES)
    write("slow.py", "")
    found = costs("memory_mb", ["inner(20 * 125_000)"] * 2, top="from features import inner")
    assert [*found[0], *found[1]] == pytest.approx([20] * 4, abs=2)
