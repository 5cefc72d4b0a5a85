"""Who gets which detection: the best assignment, and the probabilities over all assignments.

Candidate pairs are sparse: track i may take `columns[starts[i]:starts[i + 1]]`, or nothing.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from truthrange.arrays import Floats, Ints


def best_pairs(starts: Ints, columns: Ints, gain: Floats, width: int) -> Ints:
    """(tracks,) the pair that each takes, or −1, for the largest total gain."""
    chosen = np.full(len(starts) - 1, -1)
    links = np.full((4, width), -1, dtype=np.int32)
    prices = np.zeros((2, width))
    prices[1] = np.inf
    _augment(starts, columns, gain, chosen, links, prices)
    return chosen


@numba.njit(cache=True)
def _augment(
    starts: Ints, columns: Ints, gain: Floats, chosen: Ints, links: NDArray[np.int32], work: Floats
) -> None:
    """Shortest augmenting paths (Jonker and Volgenant), which visit only the contested columns."""
    owner, from_track, from_pair, seen = links[0], links[1], links[2], links[3]
    price, distance = work[0], work[1]
    for root in range(len(chosen)):
        track, offset, done, count = root, 0.0, 0, 0
        end_cost, quitter, column = 0.0, root, -1
        while True:
            for pair in range(starts[track], starts[track + 1]):
                j = columns[pair]
                cost = offset - gain[pair] + price[j]
                if cost < distance[j] - 1e-9:
                    if distance[j] == np.inf:
                        seen[count] = j
                        count += 1
                    distance[j], from_track[j], from_pair[j] = cost, track, pair
            nearest = done
            for k in range(done, count):
                if distance[seen[k]] < distance[seen[nearest]]:
                    nearest = k
            if done == count or distance[seen[nearest]] >= end_cost:
                column = -1
                break
            column = seen[nearest]
            seen[nearest], seen[done] = seen[done], column
            done += 1
            if owner[column] < 0:
                end_cost = distance[column]
                break
            track = owner[column]
            offset = distance[column] + gain[chosen[track]] - price[column]
            if offset < end_cost:
                end_cost, quitter = offset, track
        for k in range(count):
            if k < done:
                price[seen[k]] += end_cost - distance[seen[k]]
            distance[seen[k]] = np.inf
        if column < 0 and quitter != root:
            column, chosen[quitter] = columns[chosen[quitter]], -1
        while column >= 0:
            track = from_track[column]
            before = chosen[track]
            owner[column], chosen[track] = track, from_pair[column]
            column = columns[before] if before >= 0 else -1


def marginals(starts: Ints, columns: Ints, weight: Floats, width: int) -> Floats:
    """(pairs,) the probability of each pair, where an assignment weighs the product of its pairs.

    Belief propagation (Williams and Lau, 2014): linear in the pairs, exact where they form no loop.
    """
    work = np.ones((2, len(weight)))
    _propagate(starts, columns, weight, work[0], work[1], np.empty(width))
    probability: Floats = work[0]
    return probability


@numba.njit(cache=True, error_model="numpy")
def _propagate(
    starts: Ints, columns: Ints, weight: Floats, claim: Floats, free: Floats, total: Floats
) -> None:
    """claim = w / (1 + Σ w · free over the track's other pairs); free = 1 / (1 + rival claims)."""
    for _ in range(60):
        for j in range(len(total)):
            total[j] = 0.0
        for track in range(len(starts) - 1):
            for pair in range(starts[track], starts[track + 1]):
                others = 1.0
                for other in range(starts[track], starts[track + 1]):
                    if other != pair:
                        others += weight[other] * free[other]
                claim[pair] = weight[pair] / others
                total[columns[pair]] += claim[pair]
        change = 0.0
        for pair in range(len(weight)):
            fresh = 1 / (1 + abs(total[columns[pair]] - claim[pair]))
            change += abs(fresh / free[pair] - 1) > 1e-3
            free[pair] = fresh
        if change == 0:
            break
    for pair in range(len(weight)):
        claim[pair] /= claim[pair] + 1 / free[pair]
