"""SUMO networks, against sumolib."""

import gzip

import numpy as np
import pytest

from truthrange.errors import InputError
from truthrange.scenarios.maps import read_map, sumo

NET = """<?xml version="1.0" encoding="UTF-8"?>
<net version="1.20">
<edge id=":b_0" function="internal"><lane id=":b_0_0" speed="5" shape="99,0 101,0"/></edge>
<edge id="ab" from="a" to="b" shape="0,0,3 50,20,3 100,0,3">
  <lane id="ab_0" allow="bus" speed="30"/><lane id="ab_1" disallow="tram" speed="13.89"/></edge>
<edge id="ba" from="b" to="a" shape="100,0 50,20 0,0"><lane id="ba_0" speed="8"/></edge>
<edge id="bc" from="b" to="c"><lane id="bc_0" disallow="passenger truck" speed="8"/></edge>
<junction id="a" type="priority" x="0" y="0"/>
<junction id="b" type="traffic_light_right_on_red" x="100" y="0"/>
<junction id="c" type="dead_end" x="100" y="90"/>
<junction id=":b_1" type="internal" x="100" y="1"/>
</net>
"""


@pytest.mark.parametrize(("name", "pack"), [("a.net.xml", bytes), ("a.NET.XML.GZ", gzip.compress)])
def test_only_the_roads_of_cars_are_read(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(NET.encode()))
    roads = read_map(tmp_path / name)
    assert roads.names == ("a", "b")
    assert roads.xy_m.tolist() == [[0, 0], [100, 0], [50, 20]]
    assert roads.links.tolist() == [[0, 2], [2, 1], [1, 2], [2, 0]]
    assert roads.speed_mps.tolist() == [13.89, 13.89, 8, 8]
    assert roads.lit.tolist() == [False, True, False]


def test_bologna_is_as_sumolib_reads_it(data):
    net = pytest.importorskip("sumolib").net.readNet(str(data / "roads/bologna.net.xml"))
    roads, expected = read_map(data / "roads/bologna.net.xml"), set()
    for edge in (edge for edge in net.getEdges() if edge.allows("passenger")):
        line = [edge.getFromNode().getCoord(), *edge.getRawShape(), edge.getToNode().getCoord()]
        speed = max(lane.getSpeed() for lane in edge.getLanes() if lane.allows("passenger"))
        expected |= {(*line[i], *line[i + 1], speed) for i in range(len(line) - 1)}
    found = np.c_[roads.xy_m[roads.links].reshape(-1, 4), roads.speed_mps].tolist()
    assert {tuple(row) for row in found if row[:2] != row[2:4]} == {
        row for row in expected if row[:2] != row[2:4]
    }
    lit = {node.getID() for node in net.getNodes() if node.getType() == "traffic_light"}
    assert {roads.names[node] for node in np.flatnonzero(roads.lit)} == lit


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('speed="13.89"', 'speed="13,89"', "line 5: the <lane> needs a speed"),
        ('speed="13.89"', 'speed="-1"', "line 5: the <lane> needs a speed"),
        ("50,20,3", "50", "line 4: the <edge> needs a shape"),
        (' to="b"', "", "line 4: the <edge> has no 'to'"),
        ('to="c"', 'to="z"', "line 7: there is no junction 'z'"),
        ('y="90"', 'y="nan"', "line 10: the <junction> needs numbers"),
        ('id="c"', 'id="a"', "line 10: an earlier junction"),
        ("</net>", "", "not well-formed XML"),
        ("<net ", "<osm ", "starts with <net>, not <osm>"),
        ("<lane ", '<lane function="x" /><skip ', "the <lane> has no 'speed'"),
        ("<lane ", "<skip ", "no road that cars may use"),
        ("<net ", '<!DOCTYPE net [<!ENTITY a "b">]><net ', "line 2: entities"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, old, new, cause):
    (tmp_path / "a.net.xml").write_text(NET.replace(old, new))
    with pytest.raises(InputError, match=rf"a\.net\.xml.*{cause}"):
        read_map(tmp_path / "a.net.xml")


def test_files_that_cannot_be_read(tmp_path, monkeypatch):
    packed = gzip.compress(NET.encode())
    for name, content, cause in [
        ("cut.net.xml.gz", packed[:-30], "not a whole gzip"),
        ("roads.shp", b"", "a map is GraphML"),
    ]:
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=cause):
            read_map(tmp_path / name)
    monkeypatch.setattr(sumo, "MAX_BYTES", len(NET) - 1)
    (tmp_path / "a.net.xml.gz").write_bytes(packed)
    with pytest.raises(InputError, match="larger than the limit"):
        read_map(tmp_path / "a.net.xml.gz")
