import json

import numpy as np
import pytest

from truthrange.evaluation.reproduce.claims import Claim


@pytest.mark.parametrize(
    ("measurements", "verdict"),
    [
        ({"a": [0.9, 1.0, 1.1]}, "holds"),
        ({"a": [6, 7, 8]}, "fails"),
        ({"a": [0, 1, 2]}, "unclear"),  # the mean is in range, its interval is not
        ({"a": [np.nan, 1, 1]}, "unclear"),
        ({"a": [1, 1], "b": [7, 7]}, "depends"),
        ({"a": [0, 2], "b": [7, 7]}, "not shown"),
    ],
)
def test_the_verdict_follows_the_intervals(measurements, verdict):
    assert Claim("About 1 m.", "error", measurements, most=1.5).verdict == verdict
    assert Claim("", "", measurements, most=1.5, calibrated=True).verdict == "calibrated"


def test_fusion(cli):
    done = cli("reproduce fusion --seeds 2 --json")
    assert done.status == 0
    claims = json.loads(done.out)
    straight, bent, _ = (finding["value"] for finding in claims[0]["findings"])
    # A line cannot follow a 15 m sine wave: its best fit leaves 15 · √(1/2 − 3/π²) = 6.6 m.
    assert (straight, bent) == (pytest.approx(1.1, abs=0.2), pytest.approx(6.6, abs=0.4))
    assert all(f["value"] is not None and f["count"] == 2 for c in claims for f in c["findings"])
