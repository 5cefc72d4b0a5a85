"""The detectors on the whole graph of network/paper, beside NetworkX. Each has its own format."""

import networkx as nx
import numpy as np
import pytest

import truthrange as tr
from truthrange.algorithms.discovery.baselines import hops
from truthrange.algorithms.discovery.community import overlap
from truthrange.algorithms.discovery.graph import adjacency_of
from truthrange.algorithms.discovery.propagation import pagerank, threat
from truthrange.algorithms.discovery.spectral import modularity

TARGET = 25


@pytest.fixture(scope="module")
def city():
    episode = tr.scenario("network/paper").generate(seed=0)
    adjacency = adjacency_of(episode.truth.trips, len(episode.truth.foreground))
    return adjacency, nx.from_scipy_sparse_array(adjacency), int(episode.observation.cues[0])


def their_pagerank(graph, cue):
    ranks = nx.pagerank(graph, personalization={cue: 1}, tol=1e-10 / len(graph), max_iter=999)
    return np.array(list(ranks.values()))


def test_pagerank(versus, city):
    adjacency, graph, cue = city
    ours, theirs = versus(
        lambda: pagerank(adjacency, cue),
        lambda: their_pagerank(graph, cue),
        peer="NetworkX",
        target=TARGET,
        peer_rounds=3,
    )
    assert ours == pytest.approx(theirs, abs=1e-9)


def test_threat_propagation(versus, city):
    adjacency, graph, cue = city
    ours, theirs = versus(
        lambda: threat(adjacency, cue),
        lambda: their_pagerank(graph, cue) / [k or 1 for _, k in graph.degree(weight="weight")],
        peer="NetworkX",
        target=TARGET,
        peer_rounds=3,
    )
    assert ours == pytest.approx(theirs / theirs[cue], abs=1e-7)


def test_hops(versus, city):
    adjacency, graph, cue = city
    ours, theirs = versus(
        lambda: hops(adjacency, cue),
        lambda: nx.single_source_shortest_path_length(graph, cue),
        peer="NetworkX",
        target=TARGET,
        peer_rounds=3,
    )
    assert ours.tolist() == [1 / (1 + theirs.get(site, np.inf)) for site in graph]


def test_modularity(versus, city):
    adjacency, graph, cue = city

    def theirs():
        vectors = np.linalg.eigh(nx.modularity_matrix(graph, weight="weight"))[1][:, -20:]
        return np.linalg.norm(vectors[:, np.argsort(-np.abs(vectors[cue]))[:3]], axis=1)

    ours, theirs = versus(
        lambda: modularity(adjacency, cue, candidates=20, kept=3),
        theirs,
        peer="NetworkX and LAPACK",
        target=TARGET,
    )
    assert ours.clip(0) == pytest.approx(theirs, abs=1e-5)


def test_link_overlap(versus, city):
    adjacency, graph, _ = city
    linked = (adjacency > 0).astype(float)
    ours, theirs = versus(
        lambda: overlap(linked),
        lambda: [len(nx.common_neighbors(graph, u, v)) for u, v in graph.edges],
        peer="NetworkX",
        target=TARGET,
    )
    u, v = np.array(graph.edges).T
    size = linked.sum(axis=1) + 1
    assert ours[u, v] * np.sqrt(size[u] * size[v]) == pytest.approx(theirs)
