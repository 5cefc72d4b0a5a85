"""A scene file's map, sites, areas and occluders."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PlainValidator, StrictBool, model_validator

from truthrange.errors import suggest
from truthrange.files.disk import existing
from truthrange.scenarios.scripted.layers import GENERATED_MAPS
from truthrange.scenarios.scripted.parts import (
    Drift,
    Extent,
    Length,
    Part,
    Period,
    Place,
    Point,
    Size,
    Speed,
    whole,
)
from truthrange.sim.roads import RoadMap, grid, town
from truthrange.sim.roads.layouts import MAX_BLOCKS
from truthrange.sim.scene import Scene

ANYWHERE = "anywhere"
_ARGUMENTS = {
    "grid": {"blocks": "blocks", "block_m": "block", "speed_mps": "speed", "lights": "lights"},
    "town": {"blocks": "blocks", "block_m": "block", "main_mps": "speed", "side_mps": "side_speed"},
}


def _source(given: Any) -> str | Path:
    if isinstance(given, Path):
        return existing(given)
    if given not in GENERATED_MAPS:
        hint = suggest(given, GENERATED_MAPS)
        raise ValueError(f"expected grid, town or a .graphml or .net.xml file. {hint}")
    return str(given)


class Map(Part):
    """The roads. `map: town` stands for `map: {use: town}`."""

    use: Annotated[str | Path, PlainValidator(_source, json_schema_input_type=str)]
    """grid, town, or the path of a GraphML file or a SUMO network."""
    blocks: Annotated[int, whole(1, MAX_BLOCKS)] | None = None
    """Blocks along each side of a grid or town."""
    block: Length | None = None
    """The side of a block."""
    speed: Speed | None = None
    """The speed limit of a grid, or of a town's main roads."""
    side_speed: Speed | None = None
    """The speed limit of a town's side streets."""
    lights: StrictBool | None = None
    """Whether a grid has traffic lights."""
    cycle: Period | None = None
    """The cycle of the traffic lights."""

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        return given if isinstance(given, Mapping) else {"use": given}

    @model_validator(mode="after")
    def _refuse_idle_keys(self) -> Self:
        fitting = {"use", "cycle", *_ARGUMENTS.get(str(self.use), {}).values()}
        for key in sorted(self.model_fields_set - fitting):
            name = Path(self.use).name
            raise ValueError(
                f"'{key}' does not apply to {name}. `map: {name}` replaces a whole map"
            )
        return self

    def roads(self, rng: np.random.Generator) -> RoadMap:
        """Read or generated."""
        if isinstance(self.use, Path):
            status = self.use.stat()
            return _read(self.use, status.st_ctime_ns, status.st_size)
        arguments = self.given(**_ARGUMENTS[self.use])
        return grid(**arguments) if self.use == "grid" else town(rng, **arguments)

    def add_to(self, scene: Scene) -> None:
        scene.map(self.roads(scene.rng("map")), **self.given(cycle_s="cycle"))


@lru_cache(maxsize=2)  # every seed drives on the same file
def _read(path: Path, *_: int) -> RoadMap:
    from truthrange.scenarios.maps import read_map

    # A cut-out of a city has roads that only lead in or out, where `anywhere` would strand a car.
    return read_map(path).connected()


class Site(Part):
    """A named place where journeys end. `depot: [0, 50]` stands for `depot: {at: [0, 50]}`."""

    at: Place | None = None
    """A point or a junction. Without it, or with `anywhere`, a random place beside a road."""
    radius: Extent | None = None
    """Each actor has its own parking place within this distance."""
    public: StrictBool = False
    """A covert actor's visit does not make it one of the hidden group's sites."""

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        given = given if isinstance(given, Mapping) else {"at": given}
        return {key: value for key, value in given.items() if (key, value) != ("at", ANYWHERE)}

    def add_to(self, scene: Scene, name: str) -> None:
        scene.site(name, self.at, public=self.public, **self.given(radius_m="radius"))


class _Outlined(Part):
    verbs = {"size": ("at", "oval"), "outline": ()}  # noqa: RUF012

    at: Place = (0.0, 0.0)
    """Its centre."""
    size: Size | None = None
    """[east to west, north to south], or one length for both."""
    outline: list[Point] | None = Field(None, min_length=3)
    """The corners of a polygon, in place of `at` and `size`."""
    drift: Drift | None = None
    """The velocity [east, north] at which it moves."""

    def _shape(self) -> dict[str, Any]:
        shape = self.given(size_m="size", outline_m="outline", drift_mps="drift")
        return shape if self.outline else shape | {"at": self.at}


class Area(_Outlined):
    """A piece of ground that events can name. It hides nothing."""

    oval: StrictBool = False
    """An ellipse of that size, not a rectangle."""

    def add_to(self, scene: Scene, name: str) -> None:
        scene.area(name, oval=self.oval, **self._shape())


class Occluder(_Outlined):
    """An area that hides vehicles from cameras."""

    kind: Literal["canopy", "cloud", "building"] = "canopy"
    """A canopy or a cloud is oval, and a building is a rectangle."""

    def add_to(self, scene: Scene, name: str) -> None:
        scene.occluder(name, kind=self.kind, **self._shape())
