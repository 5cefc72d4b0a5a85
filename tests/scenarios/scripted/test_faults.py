"""A faulty script is stopped, with the actor, the time and the event or the line."""

import inspect
from dataclasses import dataclass

import numpy as np
import pytest

from truthrange import InputError
from truthrange.script import RoadMap, Scripted, Sensor, grid

FAULTS = []


def fault(pattern):
    def register(script):
        FAULTS.append(pytest.param(script, pattern, id=script.__name__))
        return script

    return register


def started(behaviour):
    def script(scene, ann, bob):
        scene.process(behaviour(ann, scene))

    script.__name__, script.source = behaviour.__name__, behaviour
    return script


@fault(r"ann at 08:00:00 cannot come to the meeting 'depot' of 08:30:00: no road leads from")
def no_road(scene, ann, bob):
    xy_m = np.array([[0, 0], [200, 0], [0, 900], [200, 900.0]])
    links = np.array([[0, 1], [1, 0], [2, 3], [3, 2]])
    scene.map(RoadMap(xy_m, links, np.full(4, 10.0), np.zeros(4, dtype=bool)))
    scene.meet(scene.site("depot", (100, 900)), [ann, bob], at="08:30")


@fault(r"ann at 08:02:00 cannot come to .* 'depot' of 08:01:00: it is too late.* at 08:11:")
def too_late(scene, ann, bob):
    scene.meet(scene.site("depot", (9000, 0)), [ann, bob], at="08:01")


@fault(r"bob at 08:05:00 cannot come to the meeting 'depot' of 08:30:00: it has left")
def has_left(scene, ann, bob):
    scene.meet(scene.site("depot", (900, 0)), [ann, bob], at="08:30")
    scene.at("08:05", bob.leave)


@fault(r"(ann|bob) at 08:00:.. cannot come .* the meetings '\w+' and '\w+' wait for each other")
def deadlock(scene, ann, bob):
    east = scene.meeting("east", (200, 0), [ann, bob])
    west = scene.meeting("west", (-200, 0), [ann, bob])

    def attend(actor, *meetings):
        for meeting in meetings:
            yield from actor.attend(meeting)

    scene.process(attend(ann, east, west))
    scene.process(attend(bob, west, east))


@fault(r"bob at 09:00:00 cannot come to the meeting 'tea': nothing tells it to attend, so ann")
def stood_up(scene, ann, bob):
    scene.process(ann.attend(scene.meeting("tea", (200, 0), [ann, bob])))
    scene.process(scene.actor("cat", (0, 0)).patrol([(900, 0), (0, 0)]))


@fault(r"bob at 08:00:00, in follow: bob and ann follow each other")
def circle(scene, ann, bob):
    scene.process(ann.follow(bob))
    scene.process(bob.follow(ann))


@fault(r"ann at 08:00:00, in patrol.*: a loop that takes no time")
def patrol_on_the_spot(scene, ann, bob):
    scene.process(ann.patrol([(0, 0)]))


@fault(r"ann at 08:00:05, in spin \(HERE\): a loop that takes no time")
@started
def spin(ann, scene):
    yield scene.timeout(5)
    while True:
        try:
            yield scene.timeout(1e-9)  # HERE
        except Exception:
            continue


@fault(r"ann at 08:00:05, in poll \(test_faults.py, line \d+\): .* never yields")
@started
def poll(ann, scene):
    yield scene.timeout(5)
    while ann.xy_m[0] < 100:
        pass


@fault(r"Faulty \(test_faults.py, line \d+\): .* never yields")
def endless_script(scene, ann, bob):
    while True:
        pass


@fault(r"^ann at 08:01:00, in divide \(HERE\): ZeroDivisionError: division by zero$")
@started
def divide(ann, scene):
    yield from ann.wait(60)
    yield from ann.wait(1 / 0)  # HERE


@fault(r"^ann at 08:00:09, in child \(HERE\): KeyError: 'lost'$")
@started
def awaited(ann, scene):
    def child(actor):
        yield scene.timeout(9)
        raise KeyError("lost")  # HERE

    yield scene.process(child(ann))


@fault(r"^ann at 08:00:00 \(HERE\): drive_to\(…\) is never started. Write `yield from`")
@started
def forgotten_yield(ann, scene):
    ann.drive_to((100, 0))  # HERE
    yield scene.timeout(1)


@fault(r"^ann at 08:00:00 \(HERE\): drive_to\(…\) is never started")
def forgotten_process(scene, ann, bob):
    ann.drive_to((100, 0))  # HERE


@fault(r"in bare_yield \(HERE\): write `yield from` before drive_to")
@started
def bare_yield(ann, scene):
    yield ann.drive_to((100, 0))  # HERE


@fault(r"in number \(HERE\): yielded 5, which is no event")
@started
def number(ann, scene):
    yield 5  # HERE


@fault(r"in ghost \(HERE\): ann has left the scene, so it cannot drive_to")
@started
def ghost(ann, scene):
    yield from ann.drive_to((10, 0))
    ann.leave()
    yield from ann.drive_to((100, 0))  # HERE


@fault(r"\(HERE\): there is no site 'deopt'. Did you mean 'depot'\?")
def misspelt(scene, ann, bob):
    scene.site("depot", (0, 0))
    scene.process(ann.drive_to("deopt"))  # HERE


@fault(r"07:30 is before the scene starts, at 08:00:00")
def early(scene, ann, bob):
    scene.at("07:30", ann.leave)


@fault(r"\(HERE\): crowd 'all': a scene may have from 0 to 5,000 actors")
def multitude(scene, ann, bob):
    scene.crowd("all", 10**9)  # HERE


@fault(r"72,000,000 measurements, and the limit is")
def torrent(scene, ann, bob):
    scene.radar("radar", (0, 0), rate_hz=1e4)


@fault(r"sensor 'radar': miss_probability must be from 0 to 1, not 10")
def per_cent(scene, ann, bob):
    scene.radar("radar", (0, 0), miss_probability=10)


@fault(r"sensor 'radar': has no setting 'rate'. Did you mean 'rate_hz'")
def misspelt_setting(scene, ann, bob):
    scene.radar("radar", (0, 0), rate=10)


@fault(r"flat: `measure` must give an array of vehicles × times × columns")
def flat_measure(scene, ann, bob):
    @dataclass(kw_only=True)
    class Flat(Sensor):
        columns = ("range_m",)

        def measure(self, states):
            return self.sight(states).range_m

    scene.sensor(Flat, "flat", (0, 0), noise=1)


@fault(r"bob at 09:00:00 cannot come to the meeting 'talk': since 08:00:00 none of its behav")
def endless_routine(scene, ann, bob):
    talk = scene.meeting("talk", (0, 0), [ann, bob])

    def rounds():
        yield from bob.patrol([(0, 500), (50, 0)], pause_s=600)
        yield from bob.attend(talk)

    scene.process(rounds())
    scene.process(ann.attend(talk))


@fault(r"ann .*\(50000, 0\) is far off the map, which runs from \(-150, -150\) to \(150, 150\)")
def off_the_map(scene, ann, bob):
    scene.map(grid(2, 150))
    scene.process(ann.drive_to((50_000, 0)))


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda scene, ann: scene.at("10:30", ann.leave), "never comes: .* 08:00:00 to 08:10:00"),
        (lambda scene, ann: scene.meet((0, 0), ann, at="10:30"), "10:30 never comes"),
        (lambda scene, ann: scene.actor("bob", (0, 0), appears="10:30"), "10:30 never comes"),
        (lambda scene, ann: scene.at("5 min", ann.leave), "a number of seconds"),
        (lambda scene, ann: scene.when("08:05", ann.leave), "use scene.at"),
        (lambda scene, ann: ann.wait("1 min"), "duration_s must be a plain number"),
        (lambda scene, ann: ann.drive_to((9, 9), "50 km/h"), "speed_mps must be a plain number"),
        (lambda scene, ann: ann.patrol([(9, 9)], pause_s=-1), "pause_s must be a plain number"),
        (lambda scene, ann: scene.infrared("ir").fail(-1), "duration_s must be a plain number"),
        (lambda scene, ann: scene.infrared("ir", noise=2), "its noise is set by noise_m"),
        (lambda scene, ann: scene.infrared("ir", noise_m="2 m"), "noise of x_m .* not '2 m'"),
        (lambda scene, ann: scene.map("town.net.xml"), r"read_map\(path\)"),
        (lambda scene, ann: scene.meet((0, 0), "anne"), "no actor 'anne'"),
        (lambda scene, ann: ann.enters(scene.site("shop", (9, 9))), "'shop' is a site"),
    ],
)
def test_a_newcomers_slip_is_refused_at_its_line(slip, cause):
    class Slipped(Scripted):
        def script(self, scene):
            slip(scene, scene.actor("ann", (0, 0)))

    with pytest.raises(InputError, match=f"line {slip.__code__.co_firstlineno}.*{cause}"):
        Slipped().generate(0)


@pytest.mark.parametrize(("script", "pattern"), FAULTS)
def test_a_faulty_script_is_stopped_and_named(script, pattern):
    class Faulty(Scripted):
        patience_s = 0.1 if "never yields" in pattern else 3
        duration_s: float = 3600

        def script(self, scene):
            script(scene, scene.actor("ann", (0, 0)), scene.actor("bob", (50, 0)))
            scene.infrared("ir")

    lines, first = inspect.getsourcelines(getattr(script, "source", script))
    line = next((first + i for i, text in enumerate(lines) if "# HERE" in text), 0)
    with pytest.raises(InputError, match=pattern.replace("HERE", f"test_faults.py, line {line}")):
        Faulty().generate(0)
