"""What the pictures need of one trial: two curves, and tiles of a few people."""

import numpy as np

from truthrange.arrays import Ints
from truthrange.evaluation.judges.base import Sketch
from truthrange.evaluation.judges.reid.scores import galleries_in, novelty_in
from truthrange.evaluation.judges.reid.tiles import tile
from truthrange.evaluation.judges.roc_picture import PFA_GRID
from truthrange.evaluation.metrics.open_set import identification_rate
from truthrange.evaluation.metrics.ranking import rank_within
from truthrange.evaluation.metrics.reasons import NotApplicable
from truthrange.tasks.reid import Matches, ReidEpisode

CMC_RANKS = 50
SHOWN_PROBES, SHOWN_RANKS = 4, 8
SHOWN_MODELS, SHOWN_MISTAKES = 10, 12


def sketch_trial(episode: ReidEpisode, estimate: Matches) -> Sketch:
    """Of an episode with or without its truth."""
    seen = episode.observation
    if not seen.probes or not seen.gallery:
        return {}
    sketch = dict(_galleries(episode, estimate))
    if episode.truth is not None:
        sketch |= _curves(episode, estimate)
    if (drawing := estimate.drawing) is not None:
        shown = enumerate(seen.gallery[:SHOWN_MODELS])
        sketch["models"] = np.array([[tile(s.pixels), tile(drawing(i))] for i, s in shown])
        if episode.truth is not None:
            sketch |= sketch_mistakes(episode, estimate, SHOWN_MISTAKES)
    return sketch


def sketch_mistakes(episode: ReidEpisode, estimate: Matches, most: int) -> Sketch:
    """The first `most` returning probes to which a rival is as near as any match, or nearer."""
    seen, galleries, drawing = episode.observation, galleries_in(episode), estimate.drawing
    wrong = []
    for probe, row in enumerate(estimate.distances):
        matches, rival, _ = galleries.of(probe)
        if len(matches) and rival.any():
            chosen, true = (
                np.flatnonzero(rival)[row[rival].argmin()],
                matches[row[matches].argmin()],
            )
            if row[chosen] <= row[true]:
                wrong.append((probe, int(chosen), int(true)))
    if not wrong[:most]:
        return {}
    images = [
        [
            seen.probes[probe].pixels,
            *(
                image
                for i in pair
                for image in (seen.gallery[i].pixels, drawing(i) if drawing else None)
            ),
        ]
        for probe, *pair in wrong[:most]
    ]
    return {
        "mistakes": np.array([[tile(image) for image in row] for row in images]),
        "mistake_scores": np.array([estimate.distances[p, pair] for p, *pair in wrong[:most]]),
        "mistake_count": np.array(len(wrong)),
    }


def _curves(episode: ReidEpisode, estimate: Matches) -> Sketch:
    ranking = rank_within(estimate.distances, galleries_in(episode))
    if isinstance(ranking, NotApplicable):
        return {}
    curves = {
        "cmc": ranking.cmc(CMC_RANKS),
        "identified": identification_rate(ranking, PFA_GRID, novelty_in(episode, estimate)),
    }
    held = {k: v.astype(np.float32) for k, v in curves.items() if not isinstance(v, NotApplicable)}
    return {**held, "last_rank": np.array(ranking.rivals[ranking.returning].max(initial=0) + 1)}


def _galleries(episode: ReidEpisode, estimate: Matches) -> Sketch:
    """The same probes for every algorithm: the first that have a match. A row holds the probe,
    its nearest images, and its nearest match."""
    seen, probes = episode.observation, range(len(episode.observation.probes))
    views = []
    galleries = None if episode.truth is None else galleries_in(episode)
    for probe in probes:
        if galleries is None:
            views.append((probe, np.zeros(0, np.int64), np.arange(len(seen.gallery))))
        elif len((view := galleries.of(probe))[0]):
            views.append((probe, view[0], np.flatnonzero(view[1])))
        if len(views) == SHOWN_PROBES:
            break
    if not views:
        return {}
    tiles, right, ranks = zip(*(_row(episode, estimate, *view) for view in views), strict=True)
    return {"ranked": np.array(tiles), "ranked_right": np.array(right), "ranks": np.array(ranks)}


def _row(
    episode: ReidEpisode, estimate: Matches, probe: int, matches: Ints, rivals: Ints
) -> tuple[list[object], list[bool], tuple[int, int]]:
    """Tiles, which of them are true, and the best and worst rank of the first match (or 0, 0)."""
    seen, row = episode.observation, estimate.distances[probe]
    counted = np.concatenate([rivals, matches])  # so that a tie shows its match last
    shown: list[int | None] = counted[
        np.argsort(row[counted], kind="stable")[:SHOWN_RANKS]
    ].tolist()
    shown += [None] * (SHOWN_RANKS + 1 - len(shown))
    ranks = 0, 0
    if len(matches):
        shown[-1] = best = int(matches[row[matches].argmin()])
        ranks = 1 + int((row[rivals] < row[best]).sum()), 1 + int((row[rivals] <= row[best]).sum())
    images = [
        seen.probes[probe].pixels,
        *(None if i is None else seen.gallery[i].pixels for i in shown),
    ]
    return list(map(tile, images)), [False, *(i in matches.tolist() for i in shown)], ranks
