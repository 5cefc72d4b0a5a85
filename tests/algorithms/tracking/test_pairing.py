import numba
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from truthrange.algorithms.tracking import pairing

quick = settings(max_examples=40, deadline=None, derandomize=True)


@numba.njit
def within(grid, cell_m, x, y, radius_m):
    pairing.lay(grid, len(grid.xy_m), cell_m)
    return pairing.near(grid, len(grid.xy_m), cell_m, x, y, radius_m)


@numba.njit
def sell(auction, gains):
    for bidder in range(gains.shape[0]):
        auction.bids[bidder] = 0
        for item in range(gains.shape[1]):
            pairing.bid(auction, bidder, item, gains[bidder, item])
    pairing.settle(auction, gains.shape[0], gains.shape[1])


@quick
@given(st.integers(0, 400), st.floats(1, 100), st.sampled_from([0.0, -6e6]))
def test_the_grid_finds_what_a_full_search_finds(points, radius_m, origin_m):
    grid = pairing.new_grid(points)
    grid.xy_m[:] = np.random.default_rng(points).normal(origin_m, 60, (points, 2))
    found = grid.found[: within(grid, 30.0, origin_m, origin_m, radius_m)]
    inside = np.hypot(*(grid.xy_m - origin_m).T) <= radius_m
    assert sorted(found) == np.flatnonzero(inside).tolist()


@quick
@given(st.integers(1, 8), st.integers(1, 14), st.integers(0, 99))
def test_the_auction_comes_close_to_the_best_assignment(bidders, items, seed):
    gains = np.random.default_rng(seed).normal(2, 4, (bidders, items))
    auction = pairing.new_auction(bidders, items)
    sell(auction, gains)
    sold = np.flatnonzero(auction.holder >= 0)
    best = gains.clip(0)[linear_sum_assignment(gains.clip(0), maximize=True)].sum()
    assert len(set(auction.holder[sold])) == len(sold)
    assert gains[auction.holder[sold], sold].sum() >= best - 0.02 * bidders
