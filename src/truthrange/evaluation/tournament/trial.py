"""One episode, and each algorithm's trial on it."""

import io
import random
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from truthrange.errors import InputError, Skip
from truthrange.evaluation.judges.base import Judge
from truthrange.evaluation.plugins.component import Component, explain
from truthrange.evaluation.plugins.fingerprint import digest
from truthrange.evaluation.tournament.inputs import Inputs
from truthrange.evaluation.tournament.packing import packed
from truthrange.evaluation.tournament.phases import Phase, Timer
from truthrange.evaluation.tournament.records import MEMORY, SECONDS, Outcome, Trial
from truthrange.evaluation.tournament.scoring import Stored, scores_of
from truthrange.evaluation.tournament.shelf import Value, made_once
from truthrange.evaluation.tournament.signature import signature
from truthrange.tasks.episode import Episode, Sealed

AnyEpisode = Episode[Any, Any]


@dataclass(frozen=True)
class Lessons:
    """Where training episodes come from."""

    scenario: Component
    episodes: int | None
    foreign: bool
    """`scenario` is a recording that the study names for training"""

    def draw(self, seed: int, episode: AnyEpisode) -> list[AnyEpisode]:
        """The episodes for this seed's trials; all have their truth, and none is `episode`."""
        source = self.scenario.build(seed)
        count = () if self.episodes is None else (self.episodes,)
        drawn = list(source.training(seed, *count)) if hasattr(source, "training") else []
        if self.foreign and not drawn:
            recording = source.generate(seed)
            if not Sealed(episode.observation).same_data(Sealed(recording.observation)):
                drawn = [recording][: self.episodes]
        for lesson in drawn:
            self.scenario.judge.check_training(episode, lesson)
        return [lesson for lesson in drawn if lesson.truth is not None]


@dataclass(frozen=True)
class Fixture:
    """What a worker needs to play any seed of one contest."""

    scenario: Component
    lessons: Lessons
    algorithms: Mapping[str, Component]
    metrics: Mapping[str, Component] = field(default_factory=dict)
    """the user's own, by name"""


@dataclass(frozen=True)
class Job:
    """The trials that share one episode."""

    fixture: int
    seed: int
    keys: tuple[str, ...]
    sketch: bool
    keep_estimates: bool
    shelf: Path | None = None
    """where the episode and its training are handed over, if other jobs have trials on it"""


class Round:
    """Plays a job. The episode and its training are made once; each trial gets a sealed copy."""

    def __init__(self, fixture: Fixture, job: Job, timer: Timer, inputs: Inputs) -> None:
        self._fixture, self._job, self._timer, self._inputs = fixture, job, timer, inputs
        self._stage = "loading"

    def serves(self, job: Job) -> bool:
        """Is `job` on the episode that this round holds?"""
        return job.shelf is not None and job.shelf == self._job.shelf

    def play(self, keys: Sequence[str]) -> Iterator[Outcome]:
        """An outcome for each key, in order. Bad recorded data is raised instead."""
        self._timer.enter(Phase.GENERATING)
        try:
            sealed, read, signed = self._opening
        except InputError:
            raise
        except BaseException as error:
            yield from (self._failed(key, "the scenario", error) for key in keys)
            return
        for key in keys:
            outcome = self._trial(key, replace(self._episode, observation=sealed.view()))
            inputs = dict(read)
            for reader in (*self._fixture.metrics.values(), self._fixture.algorithms[key]):
                inputs |= self._inputs.charge(reader)
            yield replace(outcome, trial=replace(outcome.trial, signature=signed), inputs=inputs)

    def rehearse(self, key: str) -> tuple[AnyEpisode, Any, Stored]:
        """One trial with nothing caught: the episode as it leaves it, its estimate and scores."""
        self._episode = generate(self._fixture.scenario, self._job.seed)
        episode = replace(self._episode, observation=Sealed(self._episode.observation).view())
        return episode, *self._attempt(key, episode)

    @cached_property
    def _opening(self) -> tuple[Sealed[Any], dict[str, str], float | None]:
        """The observation, the files that the scenario read, and the episode's signature."""
        scenario = self._fixture.scenario
        self._episode, read = self._once(
            "episode",
            scenario,
            lambda: (generate(scenario, self._job.seed), self._inputs.charge(scenario)),
        )
        read = read | self._inputs.charge(scenario)
        signed = None if scenario.is_built_in else signature(self._episode)
        return Sealed(self._episode.observation), read, signed

    @cached_property
    def _training(self) -> Sealed[list[AnyEpisode]]:
        self._timer.enter(Phase.TRAINING)
        lessons, seed = self._fixture.lessons, self._job.seed
        _seed_global_state(lessons.scenario, seed, 1)
        draw = partial(lessons.draw, seed, self._episode)
        return Sealed(self._once("training", lessons.scenario, draw))

    def _once(self, name: str, source: Component, make: Callable[[], Value]) -> Value:
        if self._job.shelf is None:
            return make()
        _ = source.cls, source.parameters  # the value may be of a class from the user's file
        return made_once(self._job.shelf / name, make)

    def _trial(self, key: str, episode: AnyEpisode) -> Outcome:
        job = self._job
        try:
            estimate, scores = self._attempt(key, episode)
            judge, keep = self._fixture.scenario.judge, job.keep_estimates or episode.truth is None
            return Outcome(
                Trial(key, job.seed, "ok", scores),
                _sketched(judge, episode, estimate) if job.sketch else None,
                packed(judge, episode, estimate) if keep else None,
            )
        except Skip as reason:
            return Outcome(Trial(key, job.seed, "skipped", reason=str(reason)))
        except BaseException as error:
            if isinstance(error, InputError) and self._stage == "the training scenario":
                raise
            return self._failed(key, self._stage, error)

    def _attempt(self, key: str, episode: AnyEpisode) -> tuple[Any, Stored]:
        component = self._fixture.algorithms[key]
        self._stage = "loading"
        self._timer.enter(Phase.LOADING)
        learns = hasattr(component.cls, "fit")
        self._stage = "the training scenario"
        training = self._training.view() if learns else []
        if learns and not training and getattr(component.cls, "needs_training", True):
            raise Skip("it needs training, and there is none: see `train` in a study")
        self._stage = "the algorithm"
        estimate, costs = self._run(component, training, episode.observation)
        self._inputs.charge(component)  # so that what is opened from now on is the metrics'
        self._stage = "scoring"
        self._timer.enter(Phase.SCORING)
        estimate = self._fixture.scenario.judge.accept(episode, estimate)
        return estimate, scored(self._fixture, self._job.seed, episode, estimate) | costs

    def _run(
        self, component: Component, training: list[AnyEpisode], seen: Any
    ) -> tuple[Any, Stored]:
        self._timer.enter(Phase.RUNNING)
        _seed_global_state(component, self._job.seed, 2)
        algorithm = component.build(self._job.seed)
        start_s = self._timer.cpu_s()
        if training:
            algorithm.fit(training)
        estimate = algorithm.predict(seen)
        seconds = max(self._timer.cpu_s() - start_s, 0.0)
        return estimate, {SECONDS.name: seconds, MEMORY.name: self._timer.peak_mb()}

    def _failed(self, key: str, stage: str, error: BaseException) -> Outcome:
        reason = explain(error)
        if stage != "the algorithm":
            reason = f"in {stage}: {reason}"
        elif "read-only" in reason:
            reason += ". An observation is shared: copy an array before you change it."
        detail = "".join(traceback.format_exception(error))[-8000:]
        return Outcome(Trial(key, self._job.seed, "error", reason=reason, detail=detail))


def generate(scenario: Component, seed: int) -> AnyEpisode:
    """The episode of a seed, from a built-in scenario or a user's."""
    _seed_global_state(scenario, seed, 0)
    episode = scenario.build(seed).generate(seed)
    if not isinstance(episode, Episode):
        raise InputError(
            f"{scenario.use}: `generate` must return a truthrange.Episode, "
            f"not {type(episode).__name__}."
        )
    return episode


def scored(fixture: Fixture, seed: int, episode: AnyEpisode, estimate: Any) -> Stored:
    """The scores of an accepted estimate."""
    for metric in fixture.metrics.values():
        _seed_global_state(metric, seed, 3)
    return scores_of(fixture.scenario.judge, fixture.metrics, episode, estimate)


def declared_files(scenario: Component) -> Sequence[Path]:
    """The files that a scenario says it reads."""
    try:
        built = scenario.build()
        return [Path(file) for file in built.files()] if hasattr(built, "files") else []
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{scenario.use}: cannot be built: {explain(error)}") from None


def _seed_global_state(component: Component, seed: int, purpose: int) -> None:
    """Plug-ins that draw from the global generators must not depend on what ran before them."""
    if component.is_built_in:
        return
    for index, generator in enumerate([random, np.random, *component.shared_generators]):
        number = int(digest(seed, purpose, index)[:8], 16)
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(number).state
        else:
            generator.seed(number)


def _sketched(judge: Judge, episode: AnyEpisode, estimate: Any) -> bytes | None:
    """Only the first seeds are sketched, so a fault here must not change a trial's status."""
    buffer = io.BytesIO()
    try:
        np.savez_compressed(buffer, allow_pickle=False, **judge.sketch(episode, estimate))
    except Exception as error:
        print(f"A trial has its scores but no picture: {explain(error)}", file=sys.stderr)
        return None
    return buffer.getvalue()
