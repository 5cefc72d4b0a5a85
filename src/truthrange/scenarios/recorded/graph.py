"""A user's graph with known communities, as a search from a cue."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import Field

from truthrange.arrays import Bools, Ints
from truthrange.errors import InputError, suggest
from truthrange.files.disk import bounded, content_digest, existing
from truthrange.files.layout import column_key
from truthrange.files.tables import MAX_BYTES
from truthrange.randomness import Streams
from truthrange.scenarios.base import Scenario
from truthrange.scenarios.recorded import graph_tables as tables
from truthrange.scenarios.recorded.graph_gml import read_gml
from truthrange.scenarios.recorded.graph_graphml import read_graphml
from truthrange.scenarios.recorded.graph_record import CUE, FOREGROUND, MAX_GRAPH_BYTES, Graph
from truthrange.tasks.discovery import DiscoveryEpisode

SMALLEST_COMMUNITY = 5
READERS = {".gml": read_gml, ".graphml": read_graphml, ".xml": read_graphml}

_NO_COMMUNITY = ("", "nan", "na", "n/a", "#n/a", "null")


class RecordedGraph(Scenario):
    """Your own graph (GML, GraphML or tables): find a community from one of its nodes."""

    task: ClassVar[str] = "discovery"
    entrants: ClassVar[tuple[str, ...]] = ("spectral", "threat")

    path: Path
    """A .gml or .graphml file, an edge table, or a folder that `simulate` wrote."""
    community: str | None = Field(None, min_length=1)
    """The node attribute with the truth; by default `foreground`, or else `community`."""
    nodes: Path | None = None
    """An edge table's node table; by default nodes.csv or sites.csv beside it."""
    budget: int | None = Field(None, ge=0, le=10**12)
    """Tracks that may be examined; by default all, or as many as an exported scene allowed."""

    def files(self) -> Sequence[Path]:
        path = _within(self.path) if existing(self.path).is_dir() else self.path
        if existing(path).suffix.lower() in READERS:
            if self.nodes:
                raise InputError(f"nodes: only for an edge table; {path.name} holds its own nodes.")
            return [bounded(path, MAX_GRAPH_BYTES)]
        nodes = self.nodes or tables.beside(path, "nodes.csv", tables.SITES_FILE)
        if nodes is None:
            raise InputError(
                f"{path}: not named .gml or .graphml, so read as an edge table, which needs a node "
                "table with the communities. Name it with `nodes`, or put nodes.csv beside it."
            )
        search = tables.search_beside(path)
        return [bounded(path, MAX_BYTES), bounded(nodes, MAX_BYTES), *([search] if search else [])]

    @property
    def repeats(self) -> bool:
        return len(self._groups().cues) > 0

    def generate(self, seed: int = 0) -> DiscoveryEpisode:
        return self._groups().episode(self.budget, Streams(seed))

    def _groups(self) -> "Groups":
        files = tuple(self.files())
        return _read(files, self.community, tuple(map(content_digest, files)))


@dataclass(frozen=True)
class Groups:
    """A graph with its truth."""

    graph: Graph
    community: Ints
    """(n,) -1 for none"""
    candidates: Ints
    """The sites that may be drawn as the cue."""
    cues: Ints
    """The file's own cues, if it has any. The group is then community 0."""

    def episode(self, budget: int | None, streams: Streams) -> DiscoveryEpisode:
        """The search from the file's cues, or from one that is drawn."""
        cues, group = self.cues, 0
        if not len(cues):
            cues = streams("cue").choice(self.candidates, 1)
            group = self.community[cues[0]]
        return self.graph.episode(self.community == group, cues, budget, streams("order"))


def groups_of(graph: Graph, attribute: str | None) -> Groups:
    """`foreground` marks one group, and `cue` its cues. Any other attribute names communities."""
    marked = graph.nodes.find(FOREGROUND) is not None
    attribute = attribute or (FOREGROUND if marked else "community")
    texts = graph.nodes.find(attribute)
    if texts is None:
        raise InputError(
            f"{graph.path}: the nodes have no attribute '{attribute}'. Set `community` to the one "
            f"with the truth. {suggest(attribute, graph.nodes.texts)}"
        )
    cues = np.empty(0, dtype=np.int64)
    if column_key(attribute) == FOREGROUND:
        community = np.where(flagged(graph, FOREGROUND), 0, -1)
        cues = np.flatnonzero(flagged(graph, CUE))
    else:
        names = sorted(name for name in set(texts) if name.lower() not in _NO_COMMUNITY)
        number = {name: i for i, name in enumerate(names)}
        community = np.array([number.get(text, -1) for text in texts], dtype=np.int64)
    sizes = np.bincount(community + 1)[community + 1]
    linked = graph.trips.take(np.flatnonzero(graph.trips.origin != graph.trips.destination))
    fit = (community >= 0) & (sizes >= SMALLEST_COMMUNITY) & (linked.stop_counts(len(sizes)) > 0)
    if not (fit.any() or len(cues)):
        raise InputError(
            f"{graph.path}: no cue can be drawn: by '{attribute}', no node with an edge to "
            f"another is in a community of {SMALLEST_COMMUNITY} or more."
        )
    return Groups(graph, community, graph.by_name[fit[graph.by_name]], cues)


def flagged(graph: Graph, attribute: str) -> Bools:
    """(n,) the nodes whose `attribute` is true."""
    flags = graph.nodes.flags(attribute)
    return np.zeros(len(graph.names), dtype=bool) if flags is None else flags


def _within(folder: Path) -> Path:
    """An export's graph, or its table of trips where the graph is too large for GraphML."""
    graph, trips = folder / tables.GRAPH_FILE, folder / tables.TRIPS_FILE
    readable = graph.exists() and graph.stat().st_size <= MAX_GRAPH_BYTES
    return trips if trips.exists() and not readable else graph


@lru_cache(maxsize=4)
def _read(files: tuple[Path, ...], community: str | None, digests: tuple[str, ...]) -> Groups:
    """The digests are part of the key, so that an edited file is read again."""
    if len(files) == 1:
        graph = READERS[files[0].suffix.lower()](files[0])
    else:
        graph = tables.read_edge_table(files[0], files[1], community)
    if not len(graph.trips):
        raise InputError(f"{graph.path}: the graph has no edges.")
    return groups_of(graph, community)
