"""Road maps in GraphML, as NetworkX and OSMnx write them."""

import networkx as nx
import pytest
from pyproj import Geod, Proj

from truthrange.errors import InputError
from truthrange.scenarios.maps import read_map

LONDON = [(-0.12, 51.5), (-0.115, 51.502), (-0.11, 51.5)]


@pytest.fixture
def street(tmp_path):
    def read(kind=nx.MultiDiGraph, ends=((0, 0), (100, 0)), names="xy", graph=(), **tags):
        made = kind(**dict(graph))
        made.add_node("a", **dict(zip(names, ends[0], strict=True)))
        made.add_node("b", **dict(zip(names, ends[-1], strict=True)), highway="traffic_signals")
        made.add_edge("a", "b", **tags)
        nx.write_graphml(made, tmp_path / "roads.graphml")
        return read_map(tmp_path / "roads.graphml")

    return read


@pytest.mark.parametrize("crs", ["epsg:4326", "", "epsg:32630", "epsg:3857"])
def test_lengths_are_those_on_the_ellipsoid(street, crs):
    line = LONDON if crs in ("epsg:4326", "") else [Proj(crs)(*place) for place in LONDON]
    geometry = f"LINESTRING ({', '.join(f'{x} {y}' for x, y in line)})"
    roads = street(ends=line, graph={"crs": crs}, geometry=geometry)
    expected_m = Geod(ellps="WGS84").line_lengths(*zip(*LONDON, strict=True))
    assert roads.length_m == pytest.approx(expected_m, rel=1e-3)
    assert roads.lit.tolist() == [False, True, False]
    assert (roads.junction("a").tolist() == list(line[0])) == (crs == "epsg:32630")


def test_longitude_is_east_and_latitude_north(street):
    roads = street(ends=[(10, 0), (10.001, 0.002)], names=("Longitude", "Latitude"))
    assert roads.vectors_m[0] == pytest.approx(111.32 + 221.15j, abs=0.01)


@pytest.mark.parametrize(
    ("tags", "kph"),
    [
        ({"maxspeed": 70}, 70),
        ({"maxspeed": "30 mph"}, 48.28),
        ({"maxspeed": "['50', '30']"}, 30),
        ({"maxspeed": "DE:zone30", "highway": "residential"}, 30),
        ({"maxspeed": "none", "highway": "motorway"}, 110),
        ({"maxspeed": "50", "speed_kph": 42.5}, 42.5),
        ({"speed_mps": 10}, 36),
        ({}, 50),
    ],
)
def test_speed_limits(street, tags, kph):
    assert street(**tags).speed_mps * 3.6 == pytest.approx([kph], abs=0.01)


@pytest.mark.parametrize(
    ("kind", "tags", "links"),
    [
        (nx.DiGraph, {}, [[0, 1]]),
        (nx.DiGraph, {"oneway": False}, [[0, 1], [1, 0]]),
        (nx.Graph, {}, [[0, 1], [1, 0]]),
        (nx.Graph, {"oneway": "yes"}, [[0, 1]]),
        (nx.Graph, {"oneway": -1}, [[1, 0]]),
        (nx.Graph, {"oneway": True, "from": "b", "to": "a"}, [[1, 0]]),
        (nx.Graph, {"geometry": "LINESTRING (100 0, 70 9, 30 9, 0 0)"}, None),
    ],
)
def test_directions(street, kind, tags, links):
    roads = street(kind, **tags)
    if links:
        assert roads.links.tolist() == links
    else:
        assert roads.xy_m[roads.links[:, 1], 0].tolist() == [30, 70, 100, 70, 30, 0]
        assert len(roads.xy_m) == 4


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"maxspeed": "fast"}, r"line \d+: maxspeed is 'fast'"),
        ({"maxspeed": "13,5"}, r"line \d+: maxspeed is '13,5'"),
        ({"speed_kph": 0}, r"line \d+: speed_kph is '0'"),
        ({"oneway": "left"}, r"line \d+: oneway is 'left'"),
        ({"geometry": "POINT (1 2)"}, r"line \d+: geometry is"),
        ({"highway": "footway"}, "no road that cars may use"),
        ({"names": "uv"}, "the nodes need x and y"),
        ({"ends": [(0, 0), ("", 5)]}, r"line \d+: the node needs numbers"),
        ({"ends": [(9, 9), (9, 9)]}, "two different places"),
        ({"ends": [(0, 0), (5, 100)], "names": ("lon", "lat")}, "not all longitudes"),
        ({"graph": {"crs": "mine"}}, "crs is 'mine'"),
    ],
)
def test_a_fault_is_named(street, given, cause):
    with pytest.raises(InputError, match=rf"roads\.graphml.*{cause}"):
        street(**given)
