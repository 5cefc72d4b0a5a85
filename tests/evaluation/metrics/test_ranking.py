from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from truthrange.errors import InputError
from truthrange.evaluation import metrics
from truthrange.evaluation.metrics import NotApplicable, cmc, mean_average_precision, rank_gallery


def plain(row, right, ranks):
    """CMC and average precision of one probe, with ties in the order of the row."""
    hits = right[np.argsort(row, kind="stable")]
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    return np.r_[np.arange(ranks) >= hits.argmax(), precision[hits].mean()]


@given(st.lists(st.tuples(st.sampled_from([-np.inf, 0, 1, np.inf]), st.booleans()), max_size=3))
def test_ties_give_the_mean_over_every_order(more):
    row, right = map(np.array, zip((1.0, True), (1.0, False), (0.0, False), *more, strict=True))
    orders = [list(order) for order in permutations(range(len(row)))]
    expected = np.mean([plain(row[order], right[order], 8) for order in orders], axis=0)
    arguments = [row], [1], right.astype(int)
    assert cmc(*arguments, ranks=8) == pytest.approx(expected[:-1])
    assert cmc(*arguments, ranks=2) == pytest.approx(expected[:2])
    assert mean_average_precision(*arguments) == pytest.approx(expected[-1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_junk_cameras_rooms_and_unmatched_probes_as_a_plain_loop_has_them(dtype):
    rng = np.random.default_rng(0)
    probes, gallery = rng.integers(0, 30, 60), rng.integers(-1, 25, 200)
    cameras, rooms = ((rng.integers(0, n, 60), rng.integers(0, n, 200)) for n in (3, 2))
    distances = rng.random((60, 200)).astype(dtype)
    curves, precisions = [], []
    for p, row in enumerate(distances):
        same = gallery == probes[p]
        kept = (gallery != -1) & (rooms[1] == rooms[0][p]) & ~(same & (cameras[1] == cameras[0][p]))
        if same[kept].any():
            curves.append(plain(row[kept], same[kept], 20)[:-1])
            precisions.append(average_precision_score(same[kept], -row[kept]))
    assert 20 < len(curves) < 60
    ranking = rank_gallery(distances, probes, gallery, cameras=cameras, rooms=rooms)
    assert ranking.cmc(20) == pytest.approx(np.mean(curves, axis=0))
    assert ranking.mean_average_precision() == pytest.approx(np.mean(precisions))


def test_long_rows_are_counted_as_short_ones_are_sorted(monkeypatch):
    rng = np.random.default_rng(2)
    # Ties, differences too fine for single precision, and values too large for it.
    levels = np.r_[rng.random(300), 1 + np.arange(20) * 1e-12, 1e300, 2e300, -np.inf, np.inf]
    arguments = rng.choice(levels, (30, 400)), rng.integers(0, 20, 30), rng.integers(-1, 20, 400)
    by_sorting = rank_gallery(*arguments)
    monkeypatch.setattr("truthrange.evaluation.metrics.ranking._LONG_ROW", 1)
    np.testing.assert_equal(vars(rank_gallery(*arguments)), vars(by_sorting))


def test_a_constant_answer_scores_as_chance():
    people = np.arange(50)
    assert cmc(np.zeros((50, 50)), people, people, 60) == pytest.approx(
        np.minimum(np.arange(1, 61) / 50, 1)
    )


def test_a_single_camera_keeps_its_matches():
    arguments = [[0, 1], [0, 1]], ["ann", "bo"], ["ann", "bo"]
    assert cmc(*arguments, 1, cameras=([7, 7], [7, 7])) == [0.5]
    assert cmc(*arguments, 1, cameras=([7, 7], [7, 8])) == [0.0]


@pytest.mark.parametrize(
    ("distances", "probes", "gallery", "reason"),
    [
        ([[0, np.nan]], [1], [1, 2], "NaN"),
        ([[0, 1]], [3], [1, 2], "no probe has a match"),
        ([[0, 1]], [-1], [-1, 2], "no probe has a match"),
        ([[0, 1]], [1], [1, -1], "nobody to mistake"),
        (np.zeros((1, 0)), [1], [], "no probe has a match"),
        (np.zeros((0, 1)), [], [1], "no probe has a match"),
    ],
)
def test_a_reason_stands_where_there_is_no_number(distances, probes, gallery, reason):
    for score in (cmc, mean_average_precision):
        found = score(distances, probes, gallery)
        assert isinstance(found, NotApplicable)
        assert reason in found


@pytest.mark.parametrize(
    ("probes", "gallery", "words"),
    [([1, 2], [1], "shape"), (["1"], [1, 2], "all numbers"), ([np.nan], [1, 2], "missing")],
)
def test_labels_that_do_not_fit_are_refused(probes, gallery, words):
    with pytest.raises(InputError, match=words):
        cmc([[0, 1]], probes, gallery)


def test_open_set_scores_follow_a_threshold():
    rng = np.random.default_rng(1)
    probes, gallery = np.arange(60), np.arange(40)
    distances = rng.random((60, 40)) - 0.6 * np.eye(60, 40)
    ranking, least, new = rank_gallery(distances, probes, gallery), distances.min(1), probes >= 40
    assert metrics.novelty_auc(ranking) == pytest.approx(roc_auc_score(new, least))
    assert metrics.novelty_auc(ranking, -least) == pytest.approx(roc_auc_score(new, -least))
    right = distances.argmin(1) == probes
    for admitted in (0, 2, 10):
        expected = (right & (least < np.sort(least[new])[admitted])).sum() / 40
        assert metrics.identification_rate(ranking, admitted / 20) == pytest.approx(expected)
    assert metrics.identification_rate(ranking, 1) == pytest.approx(right.sum() / 40)
    assert metrics.identification_rate(ranking, 0.25, np.zeros(60)) == pytest.approx(
        0.25 * right.sum() / 40
    )


def test_a_newcomer_is_new_only_once():
    gallery, probes = np.array([5, 6]), np.array([9, 9, 9, 5, 6])
    assert metrics.decision_accuracy(np.array([-1, 2, 3, 0, 1]), probes, gallery) == 1
    assert metrics.decision_accuracy(np.array([-1, -1, 2, -1, 0]), probes, gallery) == 0.4
