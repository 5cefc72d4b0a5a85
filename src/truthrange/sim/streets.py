"""A square grid of two-way streets, and random journeys on it."""

from dataclasses import dataclass

import numpy as np

from truthrange.arrays import Floats
from truthrange.sim.areas import Canopies
from truthrange.sim.routes import Route, through
from truthrange.tasks.tracking import Shape

LANES_M = (1.75, 5.25)
"""From the middle of a street to the middle of each lane, to the right."""
CORNER_RADIUS_M = 10.0
STOP_LINE_M = 15.0
CANOPY_RADII = (0.15, 0.35)
"""The least and the greatest, in blocks."""


@dataclass(frozen=True)
class Streets:
    """`blocks` × `blocks` blocks around the origin. Junction i + jy is i east and j north."""

    blocks: int
    block_m: float

    @property
    def side_m(self) -> float:
        return self.blocks * self.block_m

    def journey(
        self, rng: np.random.Generator, junctions: int, turn_probability: float
    ) -> tuple[Route, Floats]:
        """A route from within one block to within another, and its stop lines' distances (k,)."""
        lane = -1j * LANES_M[rng.integers(len(LANES_M))] / self.block_m
        heading = (1 + 0j, 1j, -1 + 0j, -1j)[rng.integers(4)]
        along, across = rng.integers(self.blocks) + 1, rng.integers(self.blocks + 1)
        middle = self.blocks / 2 * (1 + 1j)
        junction = middle + heading * (complex(along, across) - middle)
        before, after = rng.uniform(0.3, 0.7, 2).tolist()
        points, turns = [junction + heading * (lane - before)], []
        for turning, side in rng.random((junctions, 2)).tolist():
            turn = 1j if side < 0.5 else -1j
            wishes = (turn, -turn, 1) if turning < turn_probability else (1, turn, -turn)
            turn = next(wish for wish in wishes if self._has(junction + heading * wish))
            if turn != 1:
                points.append(junction + lane * heading * (1 + turn))
            turns.append(turn.imag)
            heading *= turn
            junction += heading
        points.append(junction + heading * (lane + after - 1))
        points_m = (np.array(points) - middle) * self.block_m
        route = through(points_m.view(float).reshape(-1, 2), CORNER_RADIUS_M)
        # A left turn is longer than the streets' middle lines, a right turn shorter; both are cut.
        extra_m = np.multiply(turns, 2 * abs(lane) * self.block_m)
        extra_m -= np.abs(turns) * (2 - np.pi / 2) * CORNER_RADIUS_M
        reached_m = (before + np.arange(junctions)) * self.block_m + extra_m.cumsum() - extra_m
        return route, np.maximum(reached_m - STOP_LINE_M, 0)

    def canopies(self, rng: np.random.Generator, probability: float) -> Canopies:
        """A clump of trees near each junction, with that probability."""
        lines_m = self._lines_m()
        shape = (len(lines_m), len(lines_m))
        radii_m = rng.uniform(*CANOPY_RADII, shape) * self.block_m
        shifts_m = rng.uniform(-1, 1, (*shape, 2)) * (self.block_m / 2 - radii_m[..., None])
        centres_m = np.stack(np.meshgrid(lines_m, lines_m, indexing="ij"), axis=2) + shifts_m
        radii_m *= rng.random(shape) < probability
        return Canopies(-(self.side_m + self.block_m) / 2, self.block_m, centres_m, radii_m)

    def shapes(self) -> list[Shape]:
        """The middle line of each street."""
        half_m = self.side_m / 2
        northward = [np.array([[x_m, -half_m], [x_m, half_m]]) for x_m in self._lines_m()]
        return [Shape("road", ends) for line in northward for ends in (line, line[:, ::-1].copy())]

    def _lines_m(self) -> Floats:
        return (np.arange(self.blocks + 1) - self.blocks / 2) * self.block_m

    def _has(self, junction: complex) -> bool:
        return 0 <= junction.real <= self.blocks and 0 <= junction.imag <= self.blocks
