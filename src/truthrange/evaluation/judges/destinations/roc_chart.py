"""The ROC of the stop tests."""

from collections.abc import Mapping

from truthrange.evaluation.judges.base import Picture, Sketches
from truthrange.evaluation.judges.destinations.scores import PFA
from truthrange.evaluation.judges.look import INK
from truthrange.evaluation.judges.roc_picture import curves_of, draw_roc


def draw_stop_tests(sketches: Sketches, colours: Mapping[str, str]) -> list[Picture]:
    """The picture "roc". Clusterers often share a stop test, whose curve is drawn once."""
    alike: dict[bytes, list[str]] = {}
    for name, curves in curves_of(sketches, "roc_pd").items():
        alike.setdefault(curves.tobytes(), []).append(name)
    shown = {
        f"{first} and {len(others)} alike" if others else first: first
        for first, *others in alike.values()
    }
    return draw_roc(
        {label: sketches[name] for label, name in shown.items()},
        {label: colours.get(name, INK) for label, name in shown.items()},
        positives="Destination stops",
        negatives="Transient stops",
        marks=[PFA],
    )
