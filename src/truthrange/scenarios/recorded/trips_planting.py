"""A simulated group among real trips, whose own trips look like any other."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from truthrange.arrays import Floats
from truthrange.errors import InputError
from truthrange.randomness import Streams
from truthrange.scenarios.recorded.graph_record import Attributes, Graph
from truthrange.sim.city.groups import Group
from truthrange.sim.city.meetings import Surroundings, plant
from truthrange.sim.engine import Simulation
from truthrange.tasks.discovery import DiscoveryEpisode, Trips

DAY_S = 86_400.0
SITES_PER_GROUP_SITE = 3
FEWEST_TRIPS = 50
USUAL_BUDGET = 600


def planted(
    graph: Graph, group: Group, span_s: float | None, budget: int | None, streams: Streams
) -> DiscoveryEpisode:
    """A stretch of `graph`, with `group` meeting at some of its sites. The cue is one of those."""
    real = _stretch(graph, span_s, streams("stretch"))
    count, traffic = len(real.names), real.trips
    start_s, end_s = traffic.depart_s.min(), traffic.depart_s.max()
    durations_s = traffic.arrive_s - traffic.depart_s
    # A vehicle that was kept for days would hold up every meeting.
    durations_s = durations_s[durations_s <= np.quantile(durations_s, 0.995)]
    _check_room(real, group, group.shortest_span_s(float(np.median(durations_s))), end_s - start_s)

    sites = streams("sites").choice(count, group.sites, replace=False)
    stops, pace = traffic.stop_counts(count), streams("durations")
    surroundings = Surroundings(
        start_s,
        end_s,
        lambda *_: float(durations_s[pace.integers(len(durations_s))]),
        traffic,
        stops >= np.median(stops),
    )
    simulation = Simulation(streams)
    hidden = plant(simulation, group, sites, surroundings)
    depart_s = _as_recorded(hidden.depart_s, traffic.depart_s, streams("clock"))
    arrive_s = depart_s + (hidden.arrive_s - hidden.depart_s)
    trips = Trips(
        np.append(traffic.origin, hidden.origin),
        np.append(traffic.destination, hidden.destination),
        # Both kinds are rounded alike, or the last bits of a float would tell them apart.
        np.append(traffic.depart_s, depart_s).round(6),
        np.append(traffic.arrive_s, arrive_s).round(6),
    )
    whole = replace(real, trips=trips, covert=np.arange(len(trips)) >= len(traffic))
    cue = streams("cue").choice(sites[group.members :], 1)
    if budget is None:
        budget = min(USUAL_BUDGET, len(trips) // 5)
    return whole.episode(np.isin(np.arange(count), sites), cue, budget, streams("order"))


def _stretch(graph: Graph, span_s: float | None, rng: np.random.Generator) -> Graph:
    """The trips that set off within a span, in order of time, and the sites that they use.

    Times count from the midnight before. Nothing depends on the order of the file's rows.
    """
    rows = graph.by_time
    depart_s = graph.trips.depart_s[rows]
    if span_s is not None and depart_s[-1] - depart_s[0] > span_s:
        # Around a trip drawn at random, so that a gap in the recording is never chosen.
        start_s = np.clip(rng.choice(depart_s) - span_s / 2, depart_s[0], depart_s[-1] - span_s)
        first = depart_s.searchsorted(start_s)
        rows = rows[first : depart_s.searchsorted(start_s + span_s, side="right")]
    taken = graph.trips.take(rows)
    sites = graph.by_name[taken.stop_counts(len(graph.names))[graph.by_name] > 0]
    number = np.zeros(len(graph.names), dtype=np.int64)
    number[sites] = np.arange(len(sites))
    zero_s = taken.depart_s[0] // DAY_S * DAY_S
    times_s: Sequence[Floats] = [(t - zero_s).round(6) for t in (taken.depart_s, taken.arrive_s)]
    return Graph(
        graph.path,
        tuple(graph.names[site] for site in sites.tolist()),
        Attributes(len(sites), {}, graph.nodes.place),
        Trips(number[taken.origin], number[taken.destination], *times_s),
        directed=True,
        xy_m=None if graph.xy_m is None else graph.xy_m[sites],
    )


def _check_room(real: Graph, group: Group, needed_s: float, span_s: float) -> None:
    longer = "Use a longer recording or duration_h"
    if len(real.trips) < FEWEST_TRIPS:
        cause = f"{len(real.trips)} trips are too few to hide a group in: it takes {FEWEST_TRIPS}"
        raise InputError(f"{real.path}: {cause}. {longer}.")
    if len(real.names) < SITES_PER_GROUP_SITE * group.sites:
        raise InputError(
            f"{real.path}: a group of {group.sites} sites needs "
            f"{SITES_PER_GROUP_SITE * group.sites} to hide among, but the trips use "
            f"{len(real.names)}. Lower cell.members or cell.meeting_sites."
        )
    if needed_s > span_s:
        raise InputError(
            f"{real.path}: the meetings need {needed_s / 3600:.1f} hours, but the trips span "
            f"{span_s / 3600:.1f}. {longer}, or lower cell.meetings or cell.meeting_s. "
            "Times that are plain numbers are read as seconds."
        )


def _as_recorded(times_s: Floats, real_s: Floats, rng: np.random.Generator) -> Floats:
    """Each time's minute, or coarser tick if the recording has one, with a real trip's seconds."""
    minutes = (real_s // 60).astype(np.int64)
    tick_s = 60.0 * max(int(np.gcd.reduce(minutes - minutes[0])), 1)
    return np.asarray(times_s // tick_s * tick_s + rng.choice(real_s, len(times_s)) % tick_s)
