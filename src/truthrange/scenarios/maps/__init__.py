"""Road maps from users' files."""

from dataclasses import replace
from pathlib import Path

from truthrange.errors import InputError
from truthrange.files.disk import existing
from truthrange.scenarios.maps.graphml import read_graphml_map
from truthrange.scenarios.maps.sumo import read_sumo
from truthrange.sim.roads import RoadMap


def read_map(path: str | Path) -> RoadMap:
    """The roads that cars may use, from GraphML or a SUMO network, by the file's ending."""
    path = existing(Path(path))
    name = path.name.lower()
    if name.endswith((".graphml", ".graphml.xml")):
        return replace(read_graphml_map(path), file=path.resolve())
    if name.endswith((".xml", ".xml.gz")):
        return replace(read_sumo(path), file=path.resolve())
    raise InputError(
        f"{path}: a map is GraphML (.graphml) or a SUMO network (.net.xml or .net.xml.gz). "
        "OSMnx and SUMO's netconvert make these from OpenStreetMap."
    )
