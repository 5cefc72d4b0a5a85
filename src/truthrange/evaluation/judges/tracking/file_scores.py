"""Scores from two files: track tables, or MOTChallenge text."""

from pathlib import Path

import numpy as np

from truthrange.algorithms.estimates.tracking import as_tracks
from truthrange.arrays import Floats
from truthrange.errors import InputError
from truthrange.evaluation.judges.base import Scores
from truthrange.evaluation.judges.tracking.alignment import TOLERANCE_S, align
from truthrange.evaluation.judges.tracking.scores import METRICS, identity_scores, score_tracks
from truthrange.evaluation.metrics.conventions import MATCH_AT, ROUNDING
from truthrange.evaluation.metrics.reasons import NotApplicable
from truthrange.scenarios.recorded.mot import MotTruth, is_mot, read_mot, read_mot_truth
from truthrange.scenarios.recorded.tracks import read_track_pair

IN_PIXELS = NotApplicable("boxes in an image have no position in metres")


def score_files(truth: Path, estimate: Path) -> Scores:
    """Every metric. The truth's format decides how both files are read."""
    if is_mot(truth):
        return _score_boxes(read_mot_truth(truth), read_mot(estimate))
    if is_mot(estimate):
        raise InputError(
            f"{estimate} is MOTChallenge text, but {truth} is not. Give two track tables "
            "(time_s,id,x_m,y_m) or two MOTChallenge files."
        )
    actual, tracks = read_track_pair(truth, estimate)
    try:
        # The reader has judged the covariance, allowing for its rounding in a file.
        as_tracks(tracks, with_covariance=False)
    except InputError as error:
        raise InputError(f"{estimate}: {error}") from None
    if len(tracks) and not len(align(tracks, actual.times_s)):
        raise InputError(
            f"{estimate}: none of its times ({_span(tracks.time_s)}) is within {TOLERANCE_S:g} s "
            f"of a time in {truth} ({_span(actual.times_s)}). Report at the truth's times."
        )
    return score_tracks(actual, tracks)


def _score_boxes(truth: MotTruth, boxes: Floats) -> Scores:
    from truthrange.evaluation.metrics.overlaps import box_overlaps

    if truth.distractor.any():
        found = box_overlaps(truth.boxes, boxes)
        iou = found.similarity
        chosen = found.match(np.where(iou >= MATCH_AT - ROUNDING, -iou, 1.0))
        excused = chosen[(chosen >= 0) & truth.distractor[found.truth.row]]
        boxes = np.delete(boxes, found.estimate.row[found.pairs.column[excused]], axis=0)
    scores = identity_scores(box_overlaps(truth.boxes[truth.scored], boxes))
    return {metric.name: scores.get(metric.name, IN_PIXELS) for metric in METRICS}


def _span(times_s: Floats) -> str:
    return f"{times_s.min():.15g} to {times_s.max():.15g} s"
