"""The 20 joints of the first Kinect, and the builds that set the lengths of their bones.

A body's x is its right and y is up, so it faces -z. The floor is y = 0.
"""

from dataclasses import dataclass

import numpy as np

from truthrange.arrays import Floats

SIDES = ("left", "right")
JOINTS = (
    *("hip_center", "spine", "shoulder_center", "head"),
    *(f"{joint}_{side}" for side in SIDES for joint in ("shoulder", "elbow", "wrist", "hand")),
    *(f"{joint}_{side}" for side in SIDES for joint in ("hip", "knee", "ankle", "foot")),
)
PARENTS = (-1, 0, 1, 2, 2, 4, 5, 6, 2, 8, 9, 10, 0, 12, 13, 14, 0, 16, 17, 18)
BONES = tuple((parent, joint) for joint, parent in enumerate(PARENTS) if parent >= 0)
ANKLES = [JOINTS.index(f"ankle_{side}") for side in SIDES]
FEET = [JOINTS.index(f"foot_{side}") for side in SIDES]

ANKLE_HEIGHT = 0.039
"""As a share of stature."""


@dataclass(frozen=True)
class Build:
    """A person's size. Proportions are relative to the usual ones for that height."""

    height_m: float = 1.72
    shoulders: float = 1.0
    hips: float = 1.0
    arms: float = 1.0
    legs: float = 1.0
    girth: float = 1.0
    """the thickness of trunk and limbs, which moves no joint"""

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Build":
        """An adult."""
        spread = np.array([0.055, 0.07, 0.08, 0.035, 0.03, 0.13])
        height, *proportions = np.exp(spread * rng.normal(size=6).clip(-2.5, 2.5)).tolist()
        return cls(cls.height_m * height, *proportions)

    @property
    def offsets_m(self) -> Floats:
        """(20, 3) from each joint's parent to it, upright with the arms hanging.

        Limbs take the shares of stature of Drillis and Contini (1966). The head's joint and the
        hand's are their middles; the foot's is under the ball.
        """
        thigh, shank = 0.245 * self.legs, 0.246 * self.legs
        back = 0.725 - thigh - shank
        trunk = [(0, 0, 0), (0, 0.06, 0), (0, back - 0.02, 0), (0, 0.105, -0.008)]
        arm = [(0.105 * self.shoulders, -0.03, 0)]
        arm += [(0, -length * self.arms, 0) for length in (0.172, 0.146, 0.05)]
        leg = [(0.05 * self.hips, -0.03, 0), (0, -thigh, 0), (0, -shank, 0)]
        foot = (0, -ANKLE_HEIGHT, -0.075)
        limbs = [np.array(limb) * (side, 1, 1) for limb in (arm, [*leg, foot]) for side in (-1, 1)]
        return np.asarray(self.height_m * np.concatenate([trunk, *limbs]))
