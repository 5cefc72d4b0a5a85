"""A few clips, made small enough to draw."""

from itertools import islice

import numpy as np
from PIL import Image

from truthrange.arrays import Floats, Ints
from truthrange.scenarios.recorded.sequences import rigs
from truthrange.tasks.sequences import Bones, Pixels, SequencesEpisode, Video

_TURN_RAD = 0.5


def chosen_clips(episode: SequencesEpisode, most: int) -> list[int]:
    """The first clip of each class in turn; then, while there is room, the second of each."""
    observation, truth = episode.observation, episode.truth
    if truth is None:
        return list(range(min(most, len(observation.clips))))
    members = [np.flatnonzero(truth.labels == k)[:most] for k in np.unique(truth.labels)]
    turns = sorted(
        (turn, k, clip) for k, own in enumerate(members) for turn, clip in enumerate(own)
    )
    return [int(clip) for _, _, clip in sorted(turns[:most], key=lambda turn: turn[1])]


def title(episode: SequencesEpisode, clip: int) -> str:
    """The clip's true class."""
    truth = episode.truth
    return "unlabelled" if truth is None else episode.observation.classes[truth.labels[clip]]


def spaced(length: int, count: int) -> Ints:
    """`count` indices from the first to the last of `length`."""
    return np.linspace(0, length - 1, count).round().astype(np.int64)


def thumbnails(video: Video, frames: Ints, side: int) -> Pixels:
    """(frames, height, width, 3) of the ascending `frames`, at most `side` pixels either way."""
    small = dict.fromkeys(frames.tolist())
    for index, frame in enumerate(islice(video, int(frames[-1]) + 1)):
        if index in small:
            image = Image.fromarray(frame)
            image.thumbnail((side, side), Image.Resampling.BOX)
            small[index] = np.asarray(image)
    return np.array([small[index] for index in frames.tolist()])


def poses(skeleton: Floats, count: int) -> Floats:
    """(count, joints, 2) across and up, spaced over the frames that were seen, within ±0.5.

    The view is turned a little, so that motion towards the sensor shows.
    """
    seen = np.where((skeleton == 0).all(axis=2, keepdims=True), np.nan, skeleton)
    seen = seen[np.isfinite(seen.sum(axis=2)).any(axis=1)]
    if not len(seen):
        return np.full((count, skeleton.shape[1], 2), np.nan)
    seen = seen[spaced(len(seen), count)]
    spans = np.median(np.nanmax(seen, axis=1) - np.nanmin(seen, axis=1), axis=0)
    up, depth = (2, 1) if spans[2] > 1.5 * spans[1] else (1, 2)
    across = seen[..., 0] * np.cos(_TURN_RAD) + seen[..., depth] * np.sin(_TURN_RAD)
    flat = np.stack([across - np.nanmedian(across, axis=1, keepdims=True), seen[..., up]], axis=2)
    low, high = np.nanmin(flat, axis=(0, 1)), np.nanmax(flat, axis=(0, 1))
    return np.asarray((flat - (low + high) / 2) / ((high - low).max() or 1.0))


def bones_of(episode: SequencesEpisode, skeleton: Floats) -> Bones:
    """The truth's bones, or else those of a common sensor that fit `skeleton`, or else none."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    if episode.truth is not None and episode.truth.bones:
        return episode.truth.bones
    whole = skeleton[np.isfinite(skeleton).all(axis=(1, 2)) & skeleton.any(axis=(1, 2))]
    if not len(whole):
        return ()
    whole = whole[spaced(len(whole), 16)]
    lengths = np.linalg.norm(whole[:, :, None] - whole[:, None], axis=3).mean(axis=0)
    # The right bones are little longer than the shortest tree through the joints.
    longest = 1.5 * minimum_spanning_tree(lengths).sum()
    known = (rig for rig in (rigs.KINECT, rigs.MSR, rigs.OPENNI) if len(rig) + 1 == len(lengths))
    return next((rig for rig in known if sum(lengths[bone] for bone in rig) < longest), ())
