import numpy as np

from truthrange.randomness import Streams
from truthrange.sim.engine import Simulation, Switch


def switched(*spells):
    simulation = Simulation(Streams(0))
    switch = Switch(simulation, "lamp", off="dark", on="lit")
    for start_s, duration_s in spells:
        simulation.process(switch.off(duration_s, after_s=start_s))
    simulation.run()
    return switch, [(event.time_s, event.kind) for event in simulation.events]


def test_overlapping_spells_count_as_one():
    switch, log = switched((1, 3), (2, 4), (8, 1))
    assert log == [(1, "dark"), (6, "lit"), (8, "dark"), (9, "lit")]
    assert np.flatnonzero(switch.is_on(np.arange(11.0))).tolist() == [0, 6, 7, 9, 10]


def test_rounding_does_not_lengthen_a_spell():
    switch, _ = switched((0.1, 0.2))
    assert switch.is_on(np.arange(5) / 10).tolist() == [True, False, False, True, True]
