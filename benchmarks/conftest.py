"""Speed is a ratio to a peer that does the same job in the same run."""

import os
import subprocess
import sys
import time
import tracemalloc
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from threadpoolctl import threadpool_limits

ROWS = []


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("TRUTHRANGE_DATA")
    if not folder:
        pytest.skip("TRUTHRANGE_DATA does not name the folder of public data")
    return Path(folder).resolve()


@pytest.fixture
def record(request):
    """Add a line to the closing table."""
    return lambda text: ROWS.append((request.node.name.removeprefix("test_"), text))


@pytest.fixture
def versus(benchmark, record):
    """Time `ours` and `theirs` on one core, best round of each; return both results.

    `scale` is how many times more work `ours` does, for a peer too slow for the whole input.
    """

    def measure(ours, theirs, *, peer, target, scale=1.0, rounds=5, peer_rounds=1):
        with threadpool_limits(1):
            our_result = benchmark.pedantic(ours, rounds=rounds, warmup_rounds=1)
            tracemalloc.start()
            ours()
            peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            peer_s = float("inf")
            for _ in range(peer_rounds):
                start = time.perf_counter()
                their_result = theirs()
                peer_s = min(peer_s, (time.perf_counter() - start) * scale)
        our_s = benchmark.stats.stats.min
        ratio = peer_s / our_s
        benchmark.extra_info.update(peer=peer, ratio=ratio, target=target, peak_mb=peak_mb)
        record(
            f"{our_s * 1e3:,.3f} ms, {peak_mb:,.1f} MB; {ratio:,.1f}× {peer} "
            f"(aim {target:,}×{'' if ratio >= target else ', MISSED'})"
        )
        return our_result, their_result

    return measure


@pytest.fixture
def command():
    """Run `truthrange LINE` in a folder. Returns the wall time and the peak of all processes'
    memory, in which a shared page counts once."""

    def run(line, folder, environment=None, watch=True):
        start_s, peak_mb = time.perf_counter(), 0
        process = psutil.Popen(
            [sys.executable, "-m", "truthrange", *line.split()],
            cwd=folder,
            env=os.environ | (environment or {}),
            stdout=subprocess.DEVNULL,
        )
        while watch and process.poll() is None:
            # Looking costs time, so a long command is looked at less often.
            time.sleep(min(0.01 + (time.perf_counter() - start_s) / 50, 0.2))
            with suppress(psutil.NoSuchProcess):
                family = (process, *process.children(recursive=True))
                peak_mb = max(peak_mb, sum(p.memory_full_info().pss for p in family) / 1e6)
        assert process.wait() == 0, line
        return time.perf_counter() - start_s, peak_mb

    return run


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("time, memory, ratios and growth")
    for name, text in ROWS:
        terminalreporter.write_line(f"{name:<52} {text}")
