"""A clip from a file of any of the known kinds."""

from pathlib import Path

import numpy as np

from truthrange.arrays import Floats
from truthrange.errors import InputError
from truthrange.scenarios.recorded.sequences import skeletons, videos
from truthrange.scenarios.recorded.sequences.npy import map_array
from truthrange.tasks.sequences import Bones, Clip

MAX_JOINTS = 1_000
MAX_SKELETON_COORDINATES = 25_000_000


def read_clip(path: Path, layout: str, rate_hz: float) -> tuple[Clip, Bones]:
    """The clip, and its bones if the format fixes them. `rate_hz` is for video in .npy."""
    suffix = path.suffix.lower()
    if suffix in videos.SUFFIXES:
        return videos.from_file(path), ()
    if suffix == ".npy":
        array = map_array(path)
        if array.ndim == 4:
            return videos.from_array(path, float(rate_hz)), ()
        return _skeleton(array, path), ()
    if suffix == ".bvh":
        joints, bones = skeletons.read_bvh(path)
    elif layout or suffix in skeletons.TEXT_SUFFIXES:
        joints, bones = skeletons.read_text_table(path, layout)
    else:
        known = ", ".join((".npy", ".bvh", *skeletons.TEXT_SUFFIXES, *videos.SUFFIXES))
        raise InputError(f"{path}: not a known kind of clip. The name must end in one of: {known}.")
    return _skeleton(joints, path), bones


def _skeleton(array: Floats, path: Path) -> Floats:
    if array.ndim != 3 or array.shape[2] != 3 or not array.size:
        raise InputError(
            f"{path}: has the shape {array.shape}, which is neither (frames, joints, 3) nor "
            "(frames, height, width, channels) with at least one frame."
        )
    if array.shape[1] > MAX_JOINTS or array.size > MAX_SKELETON_COORDINATES:
        raise InputError(
            f"{path}: has the shape {array.shape}. The limits of a skeleton are "
            f"{MAX_JOINTS:,} joints and {MAX_SKELETON_COORDINATES:,} numbers."
        )
    joints = np.array(array, dtype=np.float64, order="C")
    if np.isinf(joints).any():
        frame, joint, _ = np.argwhere(np.isinf(joints))[0]
        raise InputError(f"{path}: joint {joint} of frame {frame} is infinite. Write NaN if lost.")
    joints.flags.writeable = False
    return joints
