"""The functions that `import truthrange as tr` offers."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from truthrange.errors import InputError

if TYPE_CHECKING:
    from truthrange.evaluation.judges.base import Scores
    from truthrange.evaluation.plugins.catalogue import Kind
    from truthrange.evaluation.tournament.results import Results
    from truthrange.tasks.episode import Episode

Settings = Mapping[str, Any]
Folder = str | PathLike[str]


def scenario(use: str | type, settings: Settings | None = None) -> Any:
    """A scenario by name, `file.py:Class` or `module:Class`. Call its `generate(seed)`."""
    return _built("scenario", use, settings, 0)


def algorithm(use: str | type, settings: Settings | None = None, *, seed: int = 0) -> Any:
    """An algorithm, named in the same ways. It draws what it would in a trial of that `seed`."""
    return _built("algorithm", use, settings, seed)


def score(episode: "Episode[Any, Any]", estimate: Any) -> "Scores":
    """Each metric of the episode's task: a number, or the reason why it does not apply."""
    from truthrange.evaluation.plugins.component import judge_of

    if episode.truth is None:
        raise InputError("This episode has no truth to score against.")
    judge = judge_of(episode.task)
    return judge.score(episode, judge.accept(episode, estimate))


def run(
    study: Any,
    out: Folder,
    *,
    algorithms: Sequence[Any] | None = None,
    seeds: int | None = None,
    first_seed: int | None = None,
    settings: Settings | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    cluster: Any = None,
    retry: bool = False,
    keep_estimates: bool = False,
    progress: bool = True,
) -> "Results":
    """Run what is missing of a study into `out`, and return all of its results.

    `study` is a YAML file, a mapping of the same shape, or one scenario. The other arguments
    are the options of `truthrange run`, with `settings` for `--set`. `cluster` may also be a
    Dask client.
    """
    from truthrange.evaluation.tournament.launch import warm_up

    warm_up()

    from truthrange.evaluation.report.progress import progress_bar
    from truthrange.evaluation.tournament.plan import make_plan
    from truthrange.evaluation.tournament.runner import Options, run_plan
    from truthrange.evaluation.tournament.study import read_request

    options = Options(jobs, retry, keep_estimates, cluster)
    request = read_request(
        study,
        {"algorithms": algorithms, "seeds": seeds, "first_seed": first_seed, "timeout": timeout},
    )
    plan = make_plan(request, settings or {}, Path(out))
    with progress_bar(plan.layout.trial_count, shown=progress) as advance:
        run_plan(plan, Path(out), options, request.base("scenarios"), advance)
    return results(out)


def results(folder: Folder) -> "Results":
    """The results of the study that was last run into `folder`."""
    from truthrange.evaluation.tournament.results import read_results

    return read_results(Path(folder))


def report(folder: Folder) -> Path:
    """Write `report.html` into a folder of results, and return its path."""
    from truthrange.evaluation.report.page import write_report

    return write_report(results(folder))


def _built(kind: "Kind", use: str | type, settings: Settings | None, seed: int) -> Any:
    from truthrange.evaluation.plugins.component import find
    from truthrange.evaluation.plugins.folders import FOLDERS

    component = find(kind, use)
    if component.folder is not None:
        FOLDERS.forget()
    return component.with_settings(settings or {}).build(seed)
