"""A pose is a row of anatomical angles in degrees. All zero is upright, with the arms hanging."""

import re
from collections.abc import Mapping

import numpy as np

from truthrange.arrays import Floats
from truthrange.errors import InputError, suggest
from truthrange.sim.bodies.skeleton import SIDES

Joints = Mapping[str, Mapping[str, float]]
"""Angles by name: {"elbow_right": {"bend": 90}}. "elbow" means both."""

_TRUNK = {
    "hip_center": {"bend": (-30, 90), "lean": (-30, 30), "turn": (-180, 180)},
    "spine": {"bend": (-30, 60), "lean": (-35, 35), "turn": (-60, 60)},
    "shoulder_center": {"bend": (-50, 60), "lean": (-40, 40)},
}
_PAIRED = {
    "shoulder": {"forward": (-60, 180), "out": (-60, 180), "twist": (-100, 110)},
    "elbow": {"bend": (0, 150)},
    "wrist": {"bend": (-80, 80)},
    "hip": {"forward": (-40, 130), "out": (-25, 70), "twist": (-45, 45)},
    "knee": {"bend": (0, 150)},
    "ankle": {"toes_up": (-80, 90)},
}
RANGES_DEG = _TRUNK | {
    f"{joint}_{side}": angles for joint, angles in _PAIRED.items() for side in SIDES
}
ANGLES = tuple((joint, angle) for joint, angles in RANGES_DEG.items() for angle in angles)
"""The columns of a pose."""
COLUMN = {name: column for column, name in enumerate(ANGLES)}
LOWEST_DEG, HIGHEST_DEG = np.array([RANGES_DEG[joint][angle] for joint, angle in ANGLES], float).T
IN_LEGS = np.array([joint.startswith(("hip_l", "hip_r", "knee", "ankle")) for joint, _ in ANGLES])

_OPPOSITE = {f"{j}_{a}": f"{j}_{b}" for j in _PAIRED for a, b in (SIDES, SIDES[::-1])}
_MIRROR = [COLUMN[_OPPOSITE.get(joint, joint), angle] for joint, angle in ANGLES]
_MIRROR_SIGN = np.array([-1.0 if angle in ("lean", "turn") else 1.0 for _, angle in ANGLES])


def pose(joints: Joints, others_deg: Floats | float = 0.0) -> Floats:
    """(angles,) The omitted angles of a named joint are 0; other joints take `others_deg`."""
    row = np.full(len(ANGLES), others_deg, dtype=float)
    # Pairs first, so that `elbow_left` overrides `elbow` in whichever order they were written.
    for name in sorted(joints, key=lambda name: name not in _PAIRED):
        for joint in [f"{name}_{side}" for side in SIDES] if name in _PAIRED else [name]:
            _check(joint, name, joints[name])
            for angle in RANGES_DEG[joint]:
                row[COLUMN[joint, angle]] = joints[name].get(angle, 0.0)
    return row


def mirrored(poses_deg: Floats) -> Floats:
    """(..., angles) with left and right exchanged."""
    return np.asarray(poses_deg[..., _MIRROR] * _MIRROR_SIGN)


def _check(joint: str, name: str, given: Mapping[str, float]) -> None:
    if joint not in RANGES_DEG:
        tips = {"head": "shoulder_center", "neck": "shoulder_center"}
        tips |= {"hand": "wrist", "foot": "ankle"}
        words = sorted(re.split("[_ -]", name.lower()), key=lambda word: word in SIDES)
        hint = suggest("_".join(tips.get(word, word) for word in words), [*RANGES_DEG, *_PAIRED])
        raise InputError(f"'{name}' is not a joint that turns. {hint}")
    ranges = RANGES_DEG[joint]
    for angle, value in given.items():
        if angle not in ranges:
            raise InputError(f"{name} has no angle '{angle}'. {suggest(angle, ranges)}")
        low, high = ranges[angle]
        if not low <= value <= high:
            raise InputError(f"{name}.{angle} goes from {low} to {high} degrees; got {value:g}.")
