"""What OpenStreetMap's tags say of a street. OSMnx writes a list where it has merged several."""

import re
from functools import lru_cache

USUAL_KPH = {
    "motorway": 110,
    "trunk": 80,
    "motorway_link": 60,
    "residential": 30,
    "service": 20,
    "track": 20,
    "living_street": 10,
}
OTHER_KPH = 50
NOT_FOR_CARS = frozenset(
    ("footway", "path", "pedestrian", "steps", "cycleway", "bridleway", "corridor", "busway")
)
FORWARD, BACKWARD, BOTH = (1,), (-1,), (1, -1)

_KPH = {"": 1.0, "km/h": 1.0, "kmh": 1.0, "kph": 1.0, "mph": 1.609344, "knots": 1.852, "m/s": 3.6}
_SPEED = re.compile(r"(\d+(?:\.\d+)?)\s*([a-z/]*)")
_NO_FIGURE = re.compile(r"|none|nan|signals|variable|walk|unknown|[a-z]{2}(-\w+)?:.+")
_ONE_WAY = dict.fromkeys(("true", "yes", "1", "1.0"), FORWARD) | {"-1": BACKWARD}
_TWO_WAY = dict.fromkeys(("false", "no", "0", "0.0", "reversible", "alternating"), BOTH)


@lru_cache(maxsize=1024)
def speed_mps(maxspeed: str, highway: str) -> float:
    """The lowest `maxspeed`, or else the usual one on that kind of road; 0 if not for cars."""
    kinds, speeds_kph = _listed(highway), []
    if NOT_FOR_CARS.intersection(kinds):
        return 0.0
    for text in _listed(maxspeed):
        if (figure := _SPEED.fullmatch(text)) and figure[2] in _KPH and 0 < float(figure[1]) < 1e4:
            speeds_kph.append(float(figure[1]) * _KPH[figure[2]])
        elif not _NO_FIGURE.fullmatch(text):
            raise ValueError(f"maxspeed is {maxspeed!r:.60}, but must be such as 50 or 30 mph.")
    return min(speeds_kph or [USUAL_KPH.get(kind, OTHER_KPH) for kind in kinds]) / 3.6


@lru_cache(maxsize=64)
def directions(oneway: str, directed: bool) -> tuple[int, ...]:
    """1 if an edge may be driven from its source, and -1 if from its target."""
    known = _ONE_WAY | _TWO_WAY | dict.fromkeys(("", "nan"), FORWARD if directed else BOTH)
    if not known.keys() >= set(_listed(oneway)):
        raise ValueError(f"oneway is {oneway!r:.60}, but must be true, false or -1.")
    return min((known[text] for text in _listed(oneway)), key=len)


def _listed(text: str) -> list[str]:
    listed = text.startswith("[")
    return [part.strip("[]'\" ") for part in re.split("[,;|]" if listed else "[;|]", text.lower())]
