"""The ranges that several groups of parameters share."""

from typing import Annotated

from pydantic import Field

from truthrange.parameters import Parameters

Coordinate = Annotated[float, Field(ge=-1e7, le=1e7)]
Position = tuple[Coordinate, Coordinate]
Station = tuple[Coordinate, Coordinate, Coordinate]
Extent = Annotated[float, Field(gt=0, le=1e7)]
Amount = Annotated[float, Field(ge=0, le=1e7)]
Probability = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=1e-3, le=1e4)]


class Spell(Parameters):
    """A stretch of time, which includes its start and not its end."""

    start_s: Amount
    """When it begins."""
    duration_s: Extent
    """How long it lasts."""
