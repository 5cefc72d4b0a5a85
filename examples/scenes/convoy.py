"""A convoy under trees: truthrange run examples/scenes/convoy.py:Convoy --out runs/convoy"""

from pydantic import Field

from truthrange.script import Scripted, grid


class Convoy(Scripted):
    """Lorries in line pass under trees, where only their radios give them away."""

    duration_s: float = 240.0
    rate_hz: float = 2.0
    lorries: int = Field(4, ge=1, le=20)
    """How many drive in line."""
    trees_m: float = Field(220.0, gt=0, le=600)
    """How much of the road the trees hide."""
    radio_silence: bool = False
    """They switch their radios off under the trees."""

    def script(self, scene):
        scene.map(grid(blocks=4, block_m=200))
        depot = scene.site("depot", (-380, -25))
        camp = scene.site("camp", (380, 225))
        trees = scene.occluder("trees", (-100, 0), (self.trees_m, 90))

        scene.infrared("ir", miss_probability=0.05, false_alarms=0.5)
        for name, place in {"north": (0, 500), "west": (-550, -150), "south": (250, -500)}.items():
            scene.doppler(name, place, height_m=20)

        lead = scene.actor("lorry", depot, emits=True, speed_mps=11)
        followers = scene.convoy(lead, self.lorries - 1, gap_m=15)
        if self.radio_silence:
            for lorry in [lead, *followers]:
                scene.process(lorry.silent_in(trees))

        def deliver(lorry):
            yield from lorry.wait(lorry.rng.uniform(5, 15))
            yield from lorry.drive_to((100, -2))  # a checkpoint
            yield from lorry.wait(15)
            yield from lorry.drive_to(camp)

        scene.process(deliver(lead))
