"""Road maps in GraphML: plain, or as OSMnx writes them."""

import math
from pathlib import Path

import numpy as np

from truthrange.arrays import Floats
from truthrange.errors import InputError
from truthrange.files.places import REACH_M, projection
from truthrange.scenarios.maps import osm_tags
from truthrange.scenarios.maps.streets import Bends, Streets, point
from truthrange.scenarios.recorded.graph_graphml import Elements
from truthrange.scenarios.recorded.graph_record import Attributes, ends_of
from truthrange.sim.roads import RoadMap
from truthrange.sim.routes import pairs

PLACES = (("x_m", "y_m"), ("x", "y"), ("longitude", "latitude"), ("lon", "lat"))
_EDGE_TAGS = ("speed_mps", "speed_kph", "maxspeed", "highway", "oneway", "directed", "from")
_SMALLEST_MAP_M = 5.0  # x and y that span less can only be degrees
_GREATEST_STRETCH = 0.01


def read_graphml_map(path: Path) -> RoadMap:
    """Metres stay as they are. Degrees become metres east and north of the map's middle."""
    found = Elements(path)
    nodes, edges = found.attributes("node"), found.attributes("edge")
    if not edges.count:
        raise InputError(f"{path}: has no edges, so there is no road.")
    ends = ends_of(found.ids, nodes, edges)
    columns, junctions = _junctions(path, nodes)
    streets = Streets(path, junctions)
    texts = [edges.find(name) or [""] * edges.count for name in (*_EDGE_TAGS, "geometry")]
    back, ahead = [], set()
    for row, edge in enumerate(zip(*(end.tolist() for end in ends), *texts, strict=True)):
        start, end, mps, kph, maxspeed, highway, oneway, directed, origin, geometry = edge
        if origin == found.ids[end]:  # how OSMnx keeps directions in an undirected graph
            start, end = end, start
        try:
            speed_mps = _speed_mps(mps, kph, maxspeed, highway)
            ways = osm_tags.directions(oneway, directed == "true" if directed else found.directed)
            shape = _shape(geometry, junctions[start], junctions[end]) if geometry else ()
        except ValueError as error:
            raise InputError(f"{edges.place(row)}: {error}") from None
        if speed_mps and 1 in ways:
            streets.add(start, end, shape, speed_mps)
            ahead.add((start, end, shape))
        if speed_mps and -1 in ways:
            back.append((end, start, shape[::-1], speed_mps))
    for street in back:
        if street[:3] not in ahead:
            streets.add(*street)
    given = pairs(np.array(streets.points))
    xy_m = _in_metres(path, given, columns, found.rows["graph"][0].get("crs", ""))
    signals = ["traffic_signals" in tag for tag in nodes.find("highway") or [""] * nodes.count]
    lit = nodes.flags("lights")
    return streets.road_map(xy_m, found.ids, np.array(signals) | (False if lit is None else lit))


def _junctions(path: Path, nodes: Attributes) -> tuple[tuple[str, str], list[complex]]:
    columns = next((pair for pair in PLACES if all(map(nodes.find, pair))), None)
    if columns is None:
        raise InputError(
            f"{path}: the nodes need x and y, or longitude and latitude. "
            f"They have: {', '.join(list(nodes.texts)[:20]) or 'no data'}."
        )
    x, y = map(nodes.numbers, columns)
    if not (known := np.isfinite(x) & np.isfinite(y)).all():
        cause = f"the node needs numbers for {' and '.join(columns)}."
        raise InputError(f"{nodes.place(int(known.argmin()))}: {cause}")
    return columns, (x + 1j * y).tolist()


def _speed_mps(mps: str, kph: str, maxspeed: str, highway: str) -> float:
    tagged_mps = osm_tags.speed_mps("" if mps or kph else maxspeed, highway)
    if not (tagged_mps and (mps or kph)):
        return tagged_mps
    try:
        if 0 < (speed := float(mps or kph)) < math.inf:
            return speed if mps else speed / 3.6
    except ValueError:
        pass
    name = "speed_mps" if mps else "speed_kph"
    raise ValueError(f"{name} is {mps or kph!r:.60}, but must be a number above zero.")


def _shape(geometry: str, start: complex, end: complex) -> Bends:
    """The points of a WKT line, from `start` to `end` whichever way round it is written."""
    kind, _, listed = geometry.partition("(")
    try:
        if not kind.upper().startswith("LINESTRING"):
            raise ValueError(kind)
        shape = tuple([point(*xy.split()) for xy in listed.rstrip(")").split(",")])
    except (ValueError, TypeError):
        raise ValueError(
            f"geometry is {geometry!r:.60}, but must be such as LINESTRING (0 0, 10 5)."
        ) from None
    first, last = shape[0], shape[-1]
    backward = abs(first - end) + abs(last - start) < abs(first - start) + abs(last - end)
    return shape[::-1] if backward else shape


def _in_metres(path: Path, given: Floats, columns: tuple[str, str], crs: str) -> Floats:
    if columns == PLACES[0]:
        return given
    degrees = _degrees(path, given, crs) if columns == PLACES[1] else given
    if degrees is None:
        return given
    if (np.abs(degrees) > (360, 90)).any():
        raise InputError(f"{path}: {' and '.join(columns)} are not all longitudes and latitudes.")
    xy_m = projection(degrees[:, ::-1])(degrees[:, ::-1])
    if not (np.hypot(*xy_m.T) <= REACH_M).all():
        raise InputError(f"{path}: reaches over {REACH_M / 1000:,.0f} km from its middle.")
    return xy_m


def _degrees(path: Path, given: Floats, crs: str) -> Floats | None:
    """(n, 2) the longitudes and latitudes of x and y; None if they are true metres."""
    if not crs:
        small = np.ptp(given, axis=0).max() < _SMALLEST_MAP_M
        return given if small else None
    from pyproj import Proj
    from pyproj.exceptions import ProjError

    try:
        project = Proj(crs)
        if project.crs.is_geographic:
            return given
        degrees = np.column_stack(project(given[:, 0], given[:, 1], inverse=True))
        scale = project.get_factors(*degrees[0]).parallel_scale
    except ProjError:
        raise InputError(f"{path}: crs is {crs!r:.60}, but must be such as epsg:4326.") from None
    # Web Mercator's metres are 1.6 times too long in London, and some systems count feet.
    stretch = scale / project.crs.axis_info[0].unit_conversion_factor - 1
    return None if abs(stretch) < _GREATEST_STRETCH else degrees
