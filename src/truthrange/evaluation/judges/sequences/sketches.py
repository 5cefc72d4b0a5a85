"""What the pictures need of a trial."""

from typing import Any

import numpy as np

from truthrange.arrays import Floats
from truthrange.evaluation.judges.base import Sketch
from truthrange.evaluation.judges.roc_picture import sketch_roc
from truthrange.evaluation.judges.sequences import samples
from truthrange.evaluation.judges.sequences.scores import (
    detected,
    frame_confusion,
    patch_scores,
    scored_patches,
)
from truthrange.evaluation.metrics.classification import confusion
from truthrange.tasks.sequences import PATCH, Classified, SequencesEpisode, Truth, Video

MOST_CLASSES = 120
"""With more, no confusion matrix is drawn."""

_POSE_STRIPS, _POSES = 12, 6
_FRAME_STRIPS, _FRAMES, _STRIP_SIDE = 6, 4, 96
_MOMENTS, _MOMENT_SIDE = 6, 128


def sketch_trial(episode: SequencesEpisode, estimate: Classified) -> Sketch:
    """The confusion matrix and the ROC curve as far as the truth allows, and sample clips."""
    observation, truth = episode.observation, episode.truth
    shown = _moments(episode, estimate) if observation.detect else sketch_strips(episode)
    if truth is None:
        return shown
    scored = _detections(truth, estimate) if observation.detect else _clips(truth, estimate)
    return {**shown, **scored, "classes": np.array(observation.classes[:MOST_CLASSES])}


def sketch_strips(episode: SequencesEpisode) -> Sketch:
    """`titles`, and for each `frames_i`, or `poses_i` and `bones_i`."""
    clips = episode.observation.clips
    most = _FRAME_STRIPS if isinstance(clips[0], Video) else _POSE_STRIPS
    kinds = most if episode.truth is None else len(np.unique(episode.truth.labels))
    chosen = samples.chosen_clips(episode, min(most, max(kinds, _FRAME_STRIPS)))
    sketch: dict[str, Any] = {"titles": np.array([samples.title(episode, i) for i in chosen])}
    for i, clip in enumerate(clips[index] for index in chosen):
        if isinstance(clip, Video):
            frames = samples.spaced(len(clip), _FRAMES)
            sketch[f"frames_{i}"] = samples.outlined(episode, chosen[i], frames, _STRIP_SIDE)
        else:
            sketch[f"poses_{i}"] = samples.poses(clip, _POSES, lively=True).astype(np.float16)
            sketch[f"bones_{i}"] = np.array(samples.bones_of(episode, clip), int).reshape(-1, 2)
    return sketch


def _clips(truth: Truth, estimate: Classified) -> Sketch:
    labels, scores = truth.labels, estimate.scores
    sketch = {"confusion": confusion(labels, scores)} if scores.shape[1] <= MOST_CLASSES else {}
    if len(present := np.unique(labels)) > 1:
        curves = [sketch_roc(labels == k, scores[:, k])["roc_pd"] for k in present]
        sketch["roc_pd"] = np.mean(curves, axis=0)
    return sketch


def _detections(truth: Truth, estimate: Classified) -> Sketch:
    sketch: dict[str, Any] = {"detect": np.array(True)}
    if truth.frames is not None:
        sketch["confusion"] = frame_confusion(truth.frames, estimate)
    if truth.patches is not None:
        sketch |= sketch_roc(*scored_patches(truth.patches, estimate))
    return sketch


def _moments(episode: SequencesEpisode, estimate: Classified) -> Sketch:
    """For each of `moments`: `frame_i`, its `size_i` in patches, `found_i` and `true_i`."""
    truth, sketch, titles = episode.truth, {}, list[str]()
    chosen = samples.chosen_clips(episode, _MOMENTS)
    for index in chosen:
        video = episode.observation.clips[index]
        if not isinstance(video, Video) or not min(video.grid):
            continue
        true = None if truth is None or truth.patches is None else truth.patches[index]
        steps = _steps(video.grid[0], _MOMENTS // len(chosen), true)
        frames = steps * PATCH + PATCH // 2
        images = samples.thumbnails(video, frames, _MOMENT_SIDE)
        found = _found(estimate, index, video)
        for step, frame, image in zip(steps, frames, images, strict=True):
            i = len(titles)
            titles.append(f"{samples.title(episode, index)}, {frame / video.rate_hz:.1f} s")
            sketch[f"frame_{i}"], sketch[f"found_{i}"] = image, found[step]
            sketch[f"size_{i}"] = np.array([video.width, video.height]) / PATCH
            if true is not None:
                sketch[f"true_{i}"] = true[step]
    return {**sketch, "moments": np.array(titles, dtype=str)}


def _steps(length: int, count: int, true: Floats | None) -> Any:
    """In each of `count` stretches of time, the step with the most to see, or else the last."""
    cover = np.zeros(length) if true is None else true.sum(axis=(1, 2))
    stretches = np.array_split(np.arange(length), min(count, length))
    return np.array([steps[::-1][cover[steps][::-1].argmax()] for steps in stretches])


def _found(estimate: Classified, clip: int, video: Video) -> Any:
    """In the shape of the grid: the patches that are declared."""
    if estimate.frames is None and estimate.patches is None:
        return np.full(video.grid, detected(estimate, clip, 1)[0])
    return patch_scores(estimate, clip, video.grid) > 0.5
