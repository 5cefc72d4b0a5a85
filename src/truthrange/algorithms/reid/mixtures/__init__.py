"""Re-identification by a Gaussian mixture of colour and position, after Patricio Vela's course."""

from truthrange.algorithms.reid.mixtures.cartoons import cartoon
from truthrange.algorithms.reid.mixtures.fitting import fit_mixture
from truthrange.algorithms.reid.mixtures.model import Mixture
from truthrange.algorithms.reid.mixtures.scoring import match_target, score_target, score_targets
from truthrange.algorithms.reid.mixtures.templates import template_of

__all__ = [
    "Mixture",
    "cartoon",
    "fit_mixture",
    "match_target",
    "score_target",
    "score_targets",
    "template_of",
]
