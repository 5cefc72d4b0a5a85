"""A motion is a few timed poses, and smooth curves through them."""

from itertools import pairwise

import numpy as np
from pydantic import Field, field_validator

from truthrange.arrays import Floats
from truthrange.parameters import Parameters
from truthrange.sim.bodies.angles import ANGLES, pose


class Keyframe(Parameters):
    """Where some joints are at one moment. The others stay as they were."""

    time_s: float = Field(ge=0.01, le=20)
    """Since the motion began."""
    joints: dict[str, dict[str, float]] = Field({})
    """Angles in degrees, such as {elbow_right: {bend: 90}}. With none, the pose is held."""

    @field_validator("joints")
    @classmethod
    def _anatomical(cls, joints: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
        pose(joints)
        return joints


class Motion(Parameters):
    """A movement that leaves the resting pose, passes its keyframes and returns."""

    keyframes: tuple[Keyframe, ...] = Field(max_length=200)
    """In order of time."""
    return_s: float = Field(0.6, ge=0.05, le=10)
    """From the last keyframe back to rest."""
    handed: bool = False
    """It is written for the right hand or foot, and the left-handed mirror it."""

    @field_validator("keyframes")
    @classmethod
    def _ordered(cls, keyframes: tuple[Keyframe, ...]) -> tuple[Keyframe, ...]:
        if not any(keyframe.joints for keyframe in keyframes):
            raise ValueError("at least one keyframe must name a joint")
        for a, b in pairwise(keyframes):
            if b.time_s < a.time_s + 0.001:
                raise ValueError(f"time_s must rise, but {b.time_s:g} follows {a.time_s:g}")
        return keyframes

    @property
    def duration_s(self) -> float:
        """From rest to rest."""
        return self.keyframes[-1].time_s + self.return_s

    @property
    def times_s(self) -> Floats:
        """(keyframes,)"""
        return np.array([keyframe.time_s for keyframe in self.keyframes])

    @property
    def poses_deg(self) -> Floats:
        """(keyframes, angles), NaN for a joint that is still at rest."""
        rows = [np.full(len(ANGLES), np.nan)]
        for keyframe in self.keyframes:
            rows.append(pose(keyframe.joints, rows[-1]))
        return np.array(rows[1:])

    def once(self, times_s: Floats) -> Floats:
        """(times, angles) from upright at 0 s to upright at `duration_s`."""
        keys_s = np.r_[-1, 0, self.times_s, self.duration_s, self.duration_s + 1]
        poses_deg = np.pad(np.nan_to_num(self.poses_deg), ((2, 2), (0, 0)))
        return through(keys_s, poses_deg, times_s)

    def looped(self, times_s: Floats) -> Floats:
        """(times, angles) without rest: the last keyframe is also the pose at 0 s."""
        period_s = self.keyframes[-1].time_s
        keys_s = np.add.outer(period_s * np.arange(-2, 2), self.times_s).ravel()
        return through(keys_s, np.tile(np.nan_to_num(self.poses_deg), (4, 1)), times_s % period_s)


def through(keys_s: Floats, poses_deg: Floats, times_s: Floats) -> Floats:
    """(times, angles) on monotone cubics (PCHIP), which never overshoot a joint's range."""
    from scipy.interpolate import PchipInterpolator

    return np.asarray(PchipInterpolator(keys_s, poses_deg)(np.clip(times_s, keys_s[0], keys_s[-1])))
