"""A survey comes from a user's code, so its faults are named before the analyst starts."""

import numpy as np

from truthrange.errors import InputError
from truthrange.tasks.destinations import NO_SITE, is_probability
from truthrange.tasks.pipeline.records import Survey


def check_survey(survey: Survey) -> Survey:
    """The survey, or an InputError for its first fault."""
    if not isinstance(survey, Survey):
        raise InputError(f"The analyst takes a Survey, not a {type(survey).__name__}.")
    stops, n, k = survey.halts.stops, len(survey.halts), len(survey.sites_m)
    columns = {
        "halts.track": (survey.halts.track, (n,), "iu"),
        "halts.stops.xy_m": (stops.xy_m, (n, 2), "fiu"),
        "halts.stops.time_s": (stops.time_s, (n,), "fiu"),
        "halts.stops.duration_s": (stops.duration_s, (n,), "fiu"),
        "probability": (survey.probability, (n,), "fiub"),
        "site": (survey.site, (n,), "i"),
        "sites_m": (survey.sites_m, (k, 2), "fiu"),
    }
    for name, (values, shape, kinds) in columns.items():
        if not isinstance(values, np.ndarray) or values.shape != shape:
            raise InputError(f"The survey's {name} must be an array of the shape {shape}.")
        if values.dtype.kind not in kinds:
            raise InputError(f"The survey's {name} cannot be of the type {values.dtype}.")
        if (np.isinf(values) if "duration" in name else ~np.isfinite(values)).any():
            raise InputError(f"The survey's {name} holds a value that is not finite.")
    if not is_probability(survey.probability).all():
        raise InputError("The survey's probability must lie between 0 and 1.")
    if ((survey.site < NO_SITE) | (survey.site >= k)).any():
        raise InputError(f"The survey's site must be {NO_SITE} or one of the {k} rows of sites_m.")
    if survey.halts.edges()[0].sum() != len(np.unique(survey.halts.track)):
        raise InputError("The halts of each track must stand together in the survey.")
    return survey
