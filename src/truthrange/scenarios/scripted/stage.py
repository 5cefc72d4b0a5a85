"""A scene while its file is being interpreted."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from truthrange.errors import InputError, Key
from truthrange.randomness import Streams
from truthrange.sim.scene import Actor, Scene
from truthrange.sim.scene.watchdog import Stuck
from truthrange.sim.sensors import Sensor

SensorClass = Callable[[str], type[Sensor]]
"""Finds the class that `file.py:Class` or `module:Class` names."""


@dataclass
class Stage:
    """The scene, with what only the file knows of it."""

    scene: Scene
    carrier_hz: float
    faults: list[Key]
    """Where in the file something went wrong, innermost first. SimPy's copy of an error does
    not say."""
    groups: dict[str, list[Actor]] = field(default_factory=dict)

    @property
    def streams(self) -> Streams:
        return script_streams(self.scene.streams)

    def actors(self, names: Iterable[str]) -> list[Actor]:
        """Those of these names, each once. A group's name stands for all of its members."""
        found = (self.groups[n] if n in self.groups else [self.scene.find_actor(n)] for n in names)
        return list(dict.fromkeys(actor for group in found for actor in group))

    @contextmanager
    def at(self, *key: str | int) -> Iterator[None]:
        """Note that an error inside belongs to this key, unless it names a deeper one."""
        try:
            yield
        except (InputError, Stuck) as error:
            self.faults.append(getattr(error, "key", ()) or key)
            raise


def script_streams(streams: Streams) -> Streams:
    """Those of `Scene.rng`, so that a script in Python can draw what a file does."""
    return streams.within("script")
