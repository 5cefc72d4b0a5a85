"""A user's .npy file."""

from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truthrange.errors import InputError
from truthrange.files.disk import existing


def map_array(path: Path) -> NDArray[Any]:
    """The numbers in the file, mapped rather than read. Nothing is ever unpickled."""
    try:
        array = np.lib.format.open_memmap(existing(path), mode="r")
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise InputError(f"{path}: not a whole .npy file of numbers ({error}).") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path}: holds {array.dtype}, not real numbers.")
    return np.asarray(array)
