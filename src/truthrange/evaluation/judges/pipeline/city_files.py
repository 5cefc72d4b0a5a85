"""A city as files: its graph for `recorded/graph`, and its first scans for `recorded/tracking`."""

from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from truthrange.evaluation.judges.base import truth_of
from truthrange.evaluation.judges.look import INK, PALETTE, add_legend, save_png, styled_figure
from truthrange.evaluation.judges.pipeline.charts import dots
from truthrange.evaluation.judges.pipeline.excerpts import excerpt
from truthrange.evaluation.judges.tracking.scene_map import draw_stage
from truthrange.evaluation.judges.tracking.sketches import sketch_trial
from truthrange.files.disk import replacing
from truthrange.files.documents import format_yaml
from truthrange.scenarios.recorded import graph_export, tracking
from truthrange.tasks import discovery
from truthrange.tasks.pipeline import PipelineEpisode, Truth
from truthrange.tasks.tracking import TrackingEpisode

MOST_DETECTIONS = 500_000


def export(episode: PipelineEpisode, folder: Path) -> None:
    """Write `graph/`, `tracking/` with `part.yaml`, which says what that covers, and the map."""
    truth, (part, whole) = truth_of(episode), excerpt(episode, MOST_DETECTIONS)
    trips, count = truth.graph.trips, len(truth.sites_m)
    oracle = discovery.Oracle(trips, count, episode.observation.analyst.terms.budget)
    for name in ("graph", "tracking"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    search = discovery.Observation(truth.cues, trips.stop_counts(count), oracle)
    graph_export.export(search, truth.graph, folder / "graph")
    tracking.export(part, folder / "tracking")
    from_s, until_s = part.observation.times_s[[0, -1]].tolist()
    with replacing(folder / "tracking" / "part.yaml") as draft:
        covered = {"from_s": from_s, "until_s": until_s, "whole": whole}
        draft.write_text(format_yaml(covered), encoding="utf-8")
    save_png(draw_city(truth, part), folder / "scene.png")


def draw_city(truth: Truth, part: TrackingEpisode) -> Figure:
    """Roads, cover, sensors and sites, with the covert trips as straight lines."""
    graph, sites_m, red = truth.graph, truth.sites_m, PALETTE[4]
    with styled_figure(9.0) as figure:
        axes = figure.subplots()
        scene = sketch_trial(part, None)
        entries = list(draw_stage(axes, scene, sites_m).items())
        if graph.covert is not None:
            ways_m = truth.ends_m[graph.covert]
            lines = LineCollection(list(ways_m), color=red, linewidth=0.5, alpha=0.5, zorder=2)
            entries.append(("covert trip", axes.add_collection(lines)))
        group_m, cues_m = sites_m[graph.foreground], sites_m[truth.cues]
        entries += [
            dots(axes, "site", sites_m, s=5, color="0.4", zorder=2),
            dots(axes, "the group's site", group_m, s=30, color=red, zorder=3),
            dots(axes, "cue", cues_m, s=170, marker="*", color=INK, zorder=4),
            dots(
                axes, "sensor", np.asarray(scene["sensors"]), marker="^", color=PALETTE[0], zorder=3
            ),
        ]
        axes.set_title(
            f"{len(sites_m):,} sites and {len(graph.trips):,} trips", loc="left", fontweight="bold"
        )
        add_legend(figure, entries)
    return figure
