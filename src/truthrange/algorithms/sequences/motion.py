"""Descriptors of skeleton motion. Clips are (clips, frames, joints, 3) on a body's axes.

Each descriptor comes in two halves: the even, which a mirror leaves alone, and the odd, whose sign
it reverses. So a clip's mirror image needs no descriptor and no matrix product of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from truthrange.algorithms.sequences.body import MIRROR, Body
from truthrange.algorithms.sequences.video.channels import Singles
from truthrange.arrays import Floats, Ints

FRAMES = 32
WINDOWS = (slice(0, 16), slice(8, 24), slice(16, 32))
LAG = 2
"""Frames between the two poses that make a row of a Hankel matrix."""
TURN_LAG = 3
CHANNELS = 12
"""Principal components kept of each half, so that subspaces cost the same for any skeleton."""
WAVENUMBER = 3.3
"""Radians per body radius: places a hand's length apart begin to differ."""
_GRID = np.array([step for step in product((-1, 0, 1), repeat=3) if any(step)])
_CORNERS = _GRID[np.abs(_GRID).sum(axis=1) == 3]
_CORNERS_AND_FACES = _GRID[np.abs(_GRID).sum(axis=1) != 2]
_SMOOTH = gaussian_filter1d(np.eye(FRAMES, dtype=np.float32), 1, axis=0, mode="nearest")
_VELOCITY = np.diff(_SMOOTH, axis=0, prepend=_SMOOTH[:1])


class Halves(NamedTuple):
    """Two arrays that differ only in their last axis."""

    even: Singles
    odd: Singles


@dataclass(frozen=True)
class Describer:
    """What the descriptors need to know of the training clips."""

    body: Body
    bases: tuple[Halves, ...]
    """for each signal, its principal components (joints × 3, channels)"""

    @classmethod
    def learn(cls, clips: Floats) -> "Describer":
        body = Body.learn(clips)
        signals = _signals(body.facing_front(clips))
        return cls(body, tuple(_components(signal, body.twins) for signal in signals))

    def describe(self, clips: Floats) -> Iterator[Halves]:
        """Seven descriptors, each half (clips, features), of prepared clips of FRAMES frames."""
        timed, paced, velocity = _signals(self.body.facing_front(clips))
        twins = self.body.twins
        yield subspaces(timed, self.bases[0], floor=0.05, centred=True)
        yield subspaces(paced, self.bases[1], floor=0.003, centred=False)
        yield subspaces(velocity, self.bases[2], floor=0.05, centred=False)
        yield _extremes(paced, twins)
        places = paced - (self.body.trunk.astype(np.float32) @ paced)[:, :, None]
        places, velocity = (
            np.ascontiguousarray(v.transpose(0, 2, 3, 1)) for v in (places, velocity)
        )
        where, moves = _votes(places, _CORNERS_AND_FACES, 0), _votes(velocity, _CORNERS, 1)
        yield _histogram(where, moves, twins, _CORNERS_AND_FACES, _CORNERS)
        moves = _votes(velocity, _CORNERS, 0.5)
        yield _histogram(moves[..., :-TURN_LAG], moves[..., TURN_LAG:], twins, _CORNERS, _CORNERS)
        yield _occupancy(places, velocity, twins)


def _signals(clips: Floats) -> tuple[Singles, Singles, Singles]:
    """Poses by the clock, poses at an even pace, and the velocity of the latter."""
    timed = clips.reshape(len(clips), FRAMES, -1).astype(np.float32)
    paced = evenly_paced(timed)
    shape = clips.shape
    return timed.reshape(shape), paced.reshape(shape), (_VELOCITY @ paced).reshape(shape)


def evenly_paced(clips: Singles) -> Singles:
    """(clips, frames, channels) resampled by distance moved, which all but drops the pauses."""
    steps = np.sqrt(np.square(_VELOCITY[1:] @ clips).sum(axis=2), dtype=np.float64)
    moved = np.cumsum(steps + 0.1 * steps.mean(axis=1, keepdims=True) + 1e-5, axis=1)
    shares = np.pad(moved / moved[:, -1:], ((0, 0), (1, 0)))
    even, frames = np.linspace(0, 1, FRAMES), np.arange(FRAMES, dtype=np.float32)
    times = np.array([np.interp(even, share, frames) for share in shares], dtype=np.float32)
    return np.asarray(np.maximum(1 - np.abs(times[..., None] - frames), 0) @ clips)


def _folded(values: Singles, images: Ints, signs: Any = 1) -> Halves:
    """An orthogonal change of the last axis, which a mirror maps to `signs × values[images]`."""
    index = np.arange(len(images))
    signs = np.broadcast_to(signs, index.shape).astype(np.float32)
    paired, alone = index[index < images], index == images
    first = values.take(paired, axis=-1) * np.float32(0.5**0.5)
    second = values.take(images[paired], axis=-1) * (signs[paired] * np.float32(0.5**0.5))
    return Halves(
        np.concatenate([first + second, values.compress(alone & (signs > 0), axis=-1)], axis=-1),
        np.concatenate([first - second, values.compress(alone & (signs < 0), axis=-1)], axis=-1),
    )


def _images(*maps: Ints) -> Ints:
    """Where a mirror sends each cell of a flattened array, given what it does along each axis."""
    shape = [len(axis) for axis in maps]
    return np.arange(np.prod(shape)).reshape(shape)[np.ix_(*maps)].ravel()


def _components(signal: Singles, twins: Ints) -> Halves:
    rows = signal.reshape(-1, 3 * len(twins))
    moments = (rows.T @ rows).astype(np.float64)
    identity = np.eye(len(moments), dtype=np.float32)
    halves = _folded(identity, _images(twins, np.arange(3)), np.tile(MIRROR, len(twins)))
    leading = (half @ np.linalg.eigh(half.T @ moments @ half)[1][:, -CHANNELS:] for half in halves)
    return Halves(*(basis.astype(np.float32) for basis in leading))


def subspaces(signal: Singles, basis: Halves, floor: float, centred: bool) -> Halves:
    """For each window, P = Hᵀ (H Hᵀ + floor · tr(H Hᵀ) I)⁻¹ H, where H has rows [y(t), y(t + LAG)].

    H spans the observability subspace of the window's linear dynamical system, and P is the
    projector on it, so |P − P'| is the Grassmann projection distance. The floor fades out weak
    directions, in place of a choice of order.
    """
    channels = signal.reshape(len(signal), FRAMES, -1) @ np.hstack(basis)
    windows = np.stack([channels[:, window] for window in WINDOWS], axis=1)
    hankel = np.concatenate([windows[:, :, :-LAG], windows[:, :, LAG:]], axis=3)
    if centred:
        hankel -= hankel.mean(axis=2, keepdims=True)
    gram = hankel @ hankel.mT
    ridge = floor * np.trace(gram, axis1=2, axis2=3)[..., None, None] + 1e-6
    inverse = np.linalg.inv(gram + ridge * np.eye(gram.shape[2], dtype=np.float32))
    projectors = (hankel.mT @ (inverse @ hankel)).reshape(*hankel.shape[:2], -1)
    odd = np.tile(np.repeat([False, True], [half.shape[1] for half in basis]), 2)
    upper, mixed = np.triu(np.ones((len(odd),) * 2, bool)), odd[:, None] != odd
    projectors[..., :: len(odd) + 1] *= 0.5**0.5  # each other entry stands for two
    kept = (projectors.compress((upper & half).ravel(), axis=2) for half in (~mixed, mixed))
    return Halves(*(half.reshape(len(signal), -1) for half in kept))


def _extremes(clips: Singles, twins: Ints) -> Halves:
    """How far each joint reaches, both ways along each axis, in each window."""
    windows = np.stack([clips[:, window] for window in WINDOWS], axis=1)
    reach = np.concatenate([windows.max(axis=2), -windows.min(axis=2)], axis=3)
    faces = np.vstack([np.eye(3), -np.eye(3)])
    images = _images(np.arange(len(WINDOWS)), twins, _mirrored(faces))
    return _folded(reach.reshape(len(clips), -1), images)


def _mirrored(directions: NDArray[Any]) -> Ints:
    return np.asarray((directions[:, None] == directions * MIRROR).all(axis=2).argmax(axis=1))


def _votes(vectors: Singles, directions: Ints, power: float) -> Singles:
    """length^power × cos⁴ of each acute angle: (..., 3, frames) to (..., directions, frames)."""
    squared = np.square(vectors).sum(axis=2, keepdims=True) + 1e-8
    units = (directions / np.linalg.norm(directions, axis=1, keepdims=True)).astype(np.float32)
    votes: Singles = units @ (vectors * squared ** (power / 8 - 0.5))
    np.maximum(votes, 0, out=votes)
    votes *= votes
    votes *= votes
    return votes


def _histogram(rows: Singles, columns: Singles, twins: Ints, *directions: Ints) -> Halves:
    """For each joint, a two-way table of two kinds of votes, as Hellinger's unit vector."""
    counts = (rows @ columns.mT).reshape(len(rows), -1)
    counts /= counts.sum(axis=1, keepdims=True) + 1e-3
    return _folded(np.sqrt(counts, out=counts), _images(twins, *map(_mirrored, directions)))


def _occupancy(places: Singles, velocity: Singles, twins: Ints) -> Halves:
    """Where each joint is while it moves: early, midway and late.

    A Hartley transform, Σ √speed · cas(ω · place), of (clips, joints, 3, frames).
    """
    waves = (WAVENUMBER * _GRID).astype(np.float32) @ places
    waves += np.pi / 4
    np.sin(waves, out=waves)
    thirds = np.subtract.outer(np.linspace(0, 3, FRAMES), [0.5, 1.5, 2.5]).astype(np.float32)
    weights = np.sqrt(np.linalg.norm(velocity, axis=2))[..., None] * np.exp(
        -np.square(thirds) / 0.72
    )
    sums = (waves @ weights).reshape(len(places), -1)
    sums /= np.linalg.norm(sums, axis=1, keepdims=True) + 1
    return _folded(sums, _images(twins, _mirrored(_GRID), np.arange(3)))
