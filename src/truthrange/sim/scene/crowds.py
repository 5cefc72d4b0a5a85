"""Background vehicles, which interact with nobody."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from truthrange.errors import InputError
from truthrange.sim.engine import Behaviour
from truthrange.sim.scene.actors import Actor
from truthrange.sim.scene.places import Place

if TYPE_CHECKING:
    from truthrange.sim.scene.scene import Scene


class Crowd:
    """Made by `Scene.crowd`."""

    def __init__(
        self,
        scene: "Scene",
        name: str,
        count: int,
        sites: int | Sequence[Place] | None,
        stay_s: float,
        emitting: float,
        carrier_hz: float,
    ) -> None:
        if sites is None or isinstance(sites, int):
            sites = [scene.site(f"{name} site {i + 1}") for i in range(sites or max(count, 2))]
        self.sites = [scene.find(site) for site in sites]
        if len(self.sites) < 2:
            raise InputError(f"crowd '{name}': needs at least two sites.")
        self.members = []
        for i in range(count):
            rng = scene.rng(f"actor {name} {i + 1}")
            home = self.sites[rng.integers(len(self.sites))]
            carriers_hz = [carrier_hz] * (rng.random() < emitting)
            self.members.append(Actor(scene, f"{name} {i + 1}", home, carriers_hz, None, False, 0))
            scene.process(self._roam(self.members[-1], stay_s))

    def _roam(self, actor: Actor, stay_s: float) -> Behaviour:
        while True:
            yield from actor.wait(actor.rng.exponential(stay_s))
            yield from actor.drive_to(self.sites[actor.rng.integers(len(self.sites))])
