"""From what a model puts out to a score for each class."""

import numpy as np

from truthrange.arrays import Floats, Ints
from truthrange.tasks.sequences import Classified, Observation

_SHARPNESS = 8.0
"""From regression outputs, near 0 or 1, to logits. It changes no decision."""


def class_scores(scores: Floats, labels: Ints, observation: Observation) -> Classified:
    """From scores for the `labels` met in training. Any other class scores below all of them."""
    lowest = scores.min(initial=0.0)
    every = np.full((len(scores), len(observation.classes)), lowest - (lowest < 0))
    every[:, labels] = scores
    return Classified(every)


def regression_shares(outputs: Floats) -> Floats:
    """(n, classes) estimates of one-hot labels as scores that sum to one."""
    return margin_shares(_SHARPNESS * outputs)


def margin_shares(margins: Floats) -> Floats:
    """Margins as scores that sum to one: the same decision, and not calibrated."""
    from scipy.special import softmax

    return np.asarray(softmax(by_class(margins), axis=1))


def by_class(margins: Floats) -> Floats:
    """(n, classes) from a `decision_function`, which gives two classes one column."""
    return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
