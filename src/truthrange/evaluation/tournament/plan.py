"""From a study to its pairs of scenario and algorithm. All input is checked here, up front."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from truthrange.errors import InputError
from truthrange.evaluation.plugins.catalogue import Kind
from truthrange.evaluation.plugins.component import Component, find, judge_of
from truthrange.evaluation.plugins.fingerprint import Fingerprints, digest
from truthrange.evaluation.plugins.folders import FOLDERS
from truthrange.evaluation.tournament.overrides import Overrides
from truthrange.evaluation.tournament.records import COSTS, Contest, Layout, Variant
from truthrange.evaluation.tournament.study import (
    DEFAULT_SEEDS,
    MAX_PAIRS,
    MAX_TRIALS,
    Entry,
    Request,
    ScenarioEntry,
)
from truthrange.evaluation.tournament.trial import Fixture, Lessons, declared_files
from truthrange.parameters import as_json


@dataclass(frozen=True)
class Plan:
    """The layout for the store, and for each of its contests what a worker needs."""

    layout: Layout
    fixtures: list[Fixture]


@dataclass(frozen=True)
class _Choice:
    """One point of one entry's sweep."""

    component: Component
    variant: Variant
    place: tuple[str, int]


def make_plan(request: Request, settings: Mapping[str, Any], out: Path) -> Plan:
    """`settings` are the caller's `--set` values, which win over the study's."""
    FOLDERS.forget()
    try:
        return _Planner(request, Overrides(settings), Fingerprints(out)).plan()
    finally:
        FOLDERS.enter(None)


@dataclass
class _Planner:
    request: Request
    overrides: Overrides
    fingerprint: Fingerprints

    def plan(self) -> Plan:
        study = self.request.study
        self._check_size(study.algorithms or [])
        scenes = self._choices("scenario", study.scenarios)
        usual = {name: Entry(use=name) for scene in scenes for name in _usual_entrants(scene)}
        self._check_size(algorithms := study.algorithms or list(usual.values()))
        entrants = self._choices("algorithm", algorithms)
        self.overrides.check_all_used()
        self._check_everyone_meets(scenes, entrants)
        prints = {
            entrant.variant.label: self.fingerprint(entrant.component) for entrant in entrants
        }
        contests, fixtures = [], []
        for scene in scenes:
            with self.request.at(*scene.place):
                rivals = [entrant for entrant in entrants if self._meets(scene, entrant)]
                contest, fixture = self._contest(scene, rivals, prints)
            contests.append(contest)
            fixtures.append(fixture)
        metrics = {c.task: [*judge_of(c.task).metrics, *COSTS] for c in contests}
        return Plan(Layout(contests, metrics, study.timeout), fixtures)

    def _check_size(self, algorithms: list[Entry]) -> None:
        study = self.request.study
        meant = [self.request.resolve("algorithms", entry)[0] for entry in algorithms]
        scenes, entrants = (
            sum(math.prod(map(len, entry.sweep.values())) for entry in entries)
            for entries in (study.scenarios, meant)
        )
        pairs = scenes * max(entrants, 1)
        trials = pairs * (study.seeds or DEFAULT_SEEDS)
        if pairs > MAX_PAIRS or trials > MAX_TRIALS:
            with self.request.at("scenarios"):
                raise InputError(
                    f"the study has {pairs:,} pairs of scenario and algorithm and {trials:,} "
                    f"trials; the limits are {MAX_PAIRS:,} and {MAX_TRIALS:,}."
                )

    def _choices(self, kind: Kind, entries: list[Entry] | list[ScenarioEntry]) -> list[_Choice]:
        choices: dict[str, _Choice] = {}
        for index, entry in enumerate(entries):
            for choice in self._sweep(kind, entry, (f"{kind}s", index)):
                if choices.setdefault(choice.variant.label, choice) is not choice:
                    with self.request.at(*choice.place):
                        raise InputError(
                            f"the {kind} '{choice.variant.label}' is there twice. "
                            "Give one of them another `name`."
                        )
        return list(choices.values())

    def _sweep(self, kind: Kind, entry: Entry, place: tuple[str, int]) -> Iterator[_Choice]:
        entry, base = self.request.resolve(place[0], entry)
        with self.request.at(*place, "use"):
            found = find(kind, entry.use, base)
            judge_of(found.cls.task)
        name = entry.name or found.name
        forced = self.overrides.take(name, found)
        sweep = {key: values for key, values in entry.sweep.items() if key not in forced}
        for values in itertools.product(*sweep.values()):
            swept = dict(zip(sweep, values, strict=True))
            component = found.with_settings(entry.set).with_settings(swept).with_settings(forced)
            try:
                parameters = as_json(dict(component.parameters))
            except InputError as error:
                if _concerns(error, forced):
                    raise
                with self.request.at(*place, "sweep" if _concerns(error, swept) else "set"):
                    raise
            version = getattr(found.cls, "version", None)
            variant = Variant(name, found.use, parameters, as_json(swept), as_json(version))
            yield _Choice(component, variant, place)

    def _meets(self, scene: _Choice, entrant: _Choice) -> bool:
        if self.request.study.algorithms is None:
            return entrant.component.use in _usual_entrants(scene)
        return bool(scene.component.cls.task == entrant.component.cls.task)

    def _check_everyone_meets(self, scenes: list[_Choice], entrants: list[_Choice]) -> None:
        for side, others, other in (
            (scenes, entrants, "algorithm"),
            (entrants, scenes, "scenario"),
        ):
            tasks = {choice.component.cls.task for choice in others}
            for choice in side:
                task = choice.component.cls.task
                unnamed = side is scenes and not (
                    self.request.study.algorithms or _usual_entrants(choice)
                )
                if unnamed or task not in tasks:
                    with self.request.at(*choice.place):
                        raise InputError(
                            f"{choice.variant.name}: no {other} of its task '{task}' is named."
                        )

    def _contest(
        self, scene: _Choice, rivals: list[_Choice], prints: Mapping[str, str]
    ) -> tuple[Contest, Fixture]:
        study, cls = self.request.study, scene.component.cls
        scene_print = self._scene_print(scene.component)
        lessons = self._lessons(scene)
        lesson_print = digest(
            self._scene_print(lessons.scenario), lessons.episodes, lessons.foreign
        )
        keyed = {
            digest(
                (scene.variant.label, scene_print),
                (rival.variant.label, prints[rival.variant.label]),
                lesson_print if hasattr(rival.component.cls, "fit") else None,
            ): rival
            for rival in rivals
        }
        repeats = _repeats(scene.component)
        train = {"use": lessons.scenario.use, "episodes": lessons.episodes}
        contest = Contest(
            scene.variant,
            cls.task,
            repeats,
            study.first_seed,
            study.seeds or (1 if repeats else DEFAULT_SEEDS),
            {key: rival.variant for key, rival in keyed.items()},
            train | {"parameters": as_json(dict(lessons.scenario.parameters))},
            getattr(cls, "ranked_by", None),
        )
        algorithms = {key: rival.component for key, rival in keyed.items()}
        return contest, Fixture(scene.component, lessons, algorithms)

    def _lessons(self, scene: _Choice) -> Lessons:
        own = self.request.study.scenarios[scene.place[1]].train
        train = own or self.request.study.train
        place = (*scene.place, "train") if own else ("train",)
        source = scene.component
        if train.use is not None:
            with self.request.at(*place, "use"):
                source = find("scenario", train.use, self.request.base(place[0]))
                if source.cls.task != scene.component.cls.task:
                    raise InputError(f"train: {source.use} is not of {scene.variant.name}'s task.")
        with self.request.at(*place, "set"):
            source = source.with_settings(train.set) if train.set else source
            self._scene_print(source)  # so that a fault is reported here, with its line
        # A recording has no training of its own, but may teach for another scenario.
        foreign = source is not scene.component and _repeats(source)
        return Lessons(source, train.episodes, foreign)

    def _scene_print(self, scenario: Component) -> str:
        return self.fingerprint(scenario, declared_files(scenario))


def _usual_entrants(scene: _Choice) -> tuple[str, ...]:
    return tuple(getattr(scene.component.cls, "entrants", ()))


def _repeats(scenario: Component) -> bool:
    return bool(getattr(scenario.build(), "repeats", False))


def _concerns(error: InputError, settings: Mapping[str, Any]) -> bool:
    wrong = [str(part) for part in error.key]
    return any(all(a == b for a, b in zip(k.split("."), wrong, strict=False)) for k in settings)
