"""What the pictures need of one run of the chain."""

from typing import Any

import numpy as np

from truthrange.arrays import Floats
from truthrange.evaluation.judges.base import Sketch
from truthrange.evaluation.judges.pipeline.audit import Audit
from truthrange.evaluation.judges.pipeline.scores import shares_left
from truthrange.evaluation.judges.roc_picture import sketch_roc
from truthrange.tasks.destinations import NO_SITE
from truthrange.tasks.pipeline import STAGES, Findings, PipelineEpisode

MOST_SITES_DRAWN = 6000


def sketch_trial(episode: PipelineEpisode, findings: Findings) -> Sketch:
    """The funnel, the ROC curve, and the true and found sites."""
    if episode.truth is None:
        return {}
    audit = Audit(episode, findings.scores)
    (sites, trips), true_m, found_m = shares_left(audit), audit.truth.sites_m, audit.survey.sites_m
    real, (true, spurious) = audit.match.stands_for, audit.places
    innocent = audit.scored & ~audit.group
    alarms_m = (
        true_m[innocent & (true > audit.threshold)],
        found_m[real == NO_SITE][spurious > audit.threshold],
    )
    sketch: dict[str, Any] = {
        "perfect": np.array([bool(getattr(episode.observation.perfect, s)) for s in STAGES]),
        "true_m": _thinned(true_m),
        "found_m": _thinned(found_m[real != NO_SITE]),
        "spurious_m": _thinned(found_m[real == NO_SITE]),
        "alarms_m": _thinned(np.vstack(alarms_m)),
        "cues_m": _thinned(true_m[audit.truth.cues]),
        "group_m": true_m[audit.group].astype(np.float32),
        "stages_passed": sites.sum(axis=0),
    }
    for name, left in {"sites_left": sites, "trips_left": trips}.items():
        if left.size:
            sketch[name] = np.append(1.0, left.mean(axis=1))
    return sketch | dict(sketch_roc(*audit.ranking))


def _thinned(xy_m: Floats) -> Any:
    return xy_m[:: 1 + len(xy_m) // MOST_SITES_DRAWN].astype(np.float32)
