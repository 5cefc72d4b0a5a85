import tracemalloc

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag, solve_discrete_lyapunov

from truthrange.algorithms.dynamics import martin_distances
from truthrange.errors import InputError


def systems(rng, count, outputs=8, states=3):
    A = rng.normal(size=(count, states, states))
    A *= 0.9 / abs(np.linalg.eigvals(A)).max(axis=1)[:, None, None]
    return A, rng.normal(size=(count, outputs, states))


def by_scipy(A1, C1, A2, C2):
    n, C = len(A1), np.hstack([C1, C2])
    P = solve_discrete_lyapunov(block_diag(A1, A2).T, C.T @ C)
    return np.linalg.slogdet([P[:n, :n], P[n:, n:], P[:n, n:]])[1] @ [1, 1, -2]


def by_mpmath(A1, C1, A2, C2):
    def log_det(*matrices):
        A, C, B, D = (mpmath.matrix(m.tolist()) for m in matrices)
        P = C.T * D
        for _ in range(26):
            P, A, B = P + A.T * P * B, A * A, B * B
        return mpmath.log(abs(mpmath.det(P)))

    with mpmath.workdps(60):
        one, two = (A1, C1), (A2, C2)
        return float(log_det(*one, *one) + log_det(*two, *two) - 2 * log_det(*one, *two))


@given(st.integers(0, 999), st.integers(1, 8))
def test_it_agrees_with_scipy(seed, states):
    rng = np.random.default_rng(seed)
    first, second = systems(rng, 2, 10, states), systems(rng, 3, 10, states)
    expected = [
        [by_scipy(*a, *b) for b in zip(*second, strict=True)] for a in zip(*first, strict=True)
    ]
    np.testing.assert_allclose(martin_distances(*first, *second), expected, rtol=0, atol=1e-8)


def test_scalar_systems_have_a_closed_form():
    a, b = 0.5, -0.8
    found = martin_distances([[[a]]], [[[2]]], [[[b]]], [[[7]]])
    assert found == pytest.approx(np.log((1 - a * b) ** 2 / (1 - a * a) / (1 - b * b)))


TURN = np.array([[np.cos(0.3), -np.sin(0.3)], [np.sin(0.3), np.cos(0.3)]])
HARD = {
    "jordan block": (0.9 * np.eye(5) + np.eye(5, k=1), 6),
    "nilpotent": (np.eye(5, k=1), 6),
    "no dynamics": (np.zeros((3, 3)), 6),
    "barely stable": (block_diag(0.9999 * TURN, 0.9999), 6),
    "two slow poles": (np.diag([0.9999, 0.9998, 0.2]), 6),
    "one output, close poles": (np.diag([0.5, 0.55, 0.6, 0.65]), 1),
}


@pytest.mark.parametrize("case", HARD)
def test_hard_cases_agree_with_mpmath(case):
    rng = np.random.default_rng(0)
    A, outputs = HARD[case]
    turns = np.linalg.qr(rng.normal(size=(2, *A.shape)))[0]
    A1, A2 = turns @ np.array([A, 0.99999 * A]) @ turns.mT
    C1, C2 = rng.normal(size=(2, outputs, len(A)))
    found = martin_distances(A1[None], C1[None], A2[None], C2[None])
    assert found[0, 0] == pytest.approx(by_mpmath(A1, C1, A2, C2), abs=1e-8)


def test_a_change_of_basis_or_units_changes_nothing():
    rng = np.random.default_rng(0)
    A, C = systems(rng, 5)
    T = rng.normal(size=(5, 3, 3)) * [1e-5, 1, 1e5]
    moved = martin_distances(np.linalg.inv(T) @ A @ T, 1e-30 * C @ T, A, C)
    np.testing.assert_allclose(moved, martin_distances(A, C, A, C), atol=1e-8)


def test_a_stack_against_itself_is_symmetric_across_tiles():
    A, C = systems(np.random.default_rng(0), 600)
    own = martin_distances(A, C, A, C)
    assert (own == own.T).all() and not own.diagonal().any()
    np.testing.assert_allclose(own, martin_distances(A, C, A[::-1], C[::-1])[:, ::-1], atol=1e-9)


def test_memory_is_little_more_than_the_answer():
    A, C = systems(np.random.default_rng(0), 1200)
    martin_distances(A[:1], C[:1], A[:1], C[:1])
    tracemalloc.start()
    answer = martin_distances(A, C, A, C)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < answer.nbytes + 8e6


def test_orthogonal_outputs_are_infinitely_far_and_empty_stacks_are_allowed():
    A, C = np.zeros((2, 2, 2)), np.array([np.eye(4)[:, :2], np.eye(4)[:, 2:]])
    assert martin_distances(A, C, A, C).tolist() == [[0, np.inf], [np.inf, 0]]
    assert martin_distances(A[:0], C[:0], A, C).shape == (0, 2)
    assert martin_distances(A, C, A[:0], C[:0]).shape == (2, 0)


@pytest.mark.parametrize(
    ("A", "C", "message"),
    [
        ([np.eye(2) / 2, np.eye(2) * 1.01], [np.eye(2)] * 2, r"system 1 of \(A2, C2\) is unstable"),
        ([TURN], [np.eye(2)], "unstable"),
        ([np.eye(2) / 2], [np.ones((2, 2))], "unobservable"),
        ([np.eye(2) / 2], [np.zeros((2, 2))], "unobservable"),
        ([np.eye(2) * np.nan], [np.eye(2)], "NaN"),
        (np.eye(2), np.eye(2), "stack of one"),
        ([np.eye(2) / 2], [np.eye(3, 2)], "same outputs"),
        ([np.eye(2) * 0.5j], [np.eye(2)], "real numbers"),
    ],
)
def test_bad_systems_are_named(A, C, message):
    with pytest.raises(InputError, match=message):
        martin_distances([np.eye(2) / 2], [np.eye(2)], A, C)
