"""Does an algorithm or a scenario keep its contract?"""

from truthrange.evaluation.plugins.conformance.checker import Checker, check
from truthrange.evaluation.plugins.conformance.findings import Finding

__all__ = ["Checker", "Finding", "check"]
