"""Human bodies: builds, joint angles, forward kinematics, ready motions and a depth sensor."""

from truthrange.sim.bodies.angles import ANGLES, pose
from truthrange.sim.bodies.keyframes import Keyframe, Motion
from truthrange.sim.bodies.kinematics import locate, stand, turned
from truthrange.sim.bodies.motions import MOTIONS, WALK
from truthrange.sim.bodies.skeleton import BONES, JOINTS, Build

__all__ = [
    "ANGLES",
    "BONES",
    "JOINTS",
    "MOTIONS",
    "WALK",
    "Build",
    "Keyframe",
    "Motion",
    "locate",
    "pose",
    "stand",
    "turned",
]
