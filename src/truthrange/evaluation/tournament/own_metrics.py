"""The user's own metrics: from their entries to what a worker calls and a report shows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from truthrange.errors import InputError, suggest
from truthrange.evaluation.judges.base import Metric
from truthrange.evaluation.plugins.component import Component, find
from truthrange.evaluation.tournament.study import MetricEntry
from truthrange.parameters import check

_DECLARED = ("task", "unit", "better", "headline")


@dataclass(frozen=True)
class OwnMetric:
    """A metric from outside the package, for one task."""

    task: str
    metric: Metric
    component: Component


def own_metric(entry: MetricEntry, base: Path, tasks: Collection[str]) -> OwnMetric:
    """What the entry says wins over what the function or class declares."""
    component = find("metric", entry.use, base).with_settings(entry.set)
    _ = component.parameters
    own = {key: getattr(component.cls, key) for key in _DECLARED if hasattr(component.cls, key)}
    try:
        entry = check(
            MetricEntry, own | {key: getattr(entry, key) for key in entry.model_fields_set}
        )
    except InputError as error:
        raise InputError(f"{component.use}: {error}") from None
    name, task = entry.name or component.name, entry.task or min(tasks)
    if not re.fullmatch(r"\w[\w.%-]*", name):
        raise InputError(f"the metric '{name}' needs a `name` of letters, digits and _ . % -.")
    if entry.better is None:
        raise InputError(
            f"{component.use}: say which values are better, with "
            '@truthrange.metric(better="lower") or with `better` in its entry.'
        )
    if entry.task is None and len(tasks) > 1:
        raise InputError(f"{component.use}: name its `task`, as the study has several.")
    if task not in tasks:
        raise InputError(f"{component.use}: no scenario has its task. {suggest(task, tasks)}")
    metric = Metric(name, entry.unit, entry.better, component.summary, entry.headline)
    return OwnMetric(task, metric, component)


def refuse_twice(metric: Metric, others: Sequence[Metric]) -> None:
    """A second metric of one name would overwrite the first."""
    if any(other.name == metric.name for other in others):
        raise InputError(f"the metric '{metric.name}' is there twice. Give yours another `name`.")
