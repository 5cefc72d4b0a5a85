"""The roster of a path, whichever form it has."""

from functools import lru_cache
from pathlib import Path

from truthrange.errors import InputError
from truthrange.files.disk import bounded, content_digest, existing
from truthrange.files.tables import MAX_BYTES
from truthrange.scenarios.recorded.people.folders import read_folders
from truthrange.scenarios.recorded.people.manifest import read_manifest
from truthrange.scenarios.recorded.people.roster import Roster
from truthrange.scenarios.recorded.sequences.manifest import MANIFEST


def read_roster(path: Path) -> Roster:
    """From a manifest, a folder that holds one, or else the names of a folder's files."""
    if existing(path).is_dir():
        try:
            if not (path / MANIFEST).exists():
                return read_folders(path)
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}.") from None
        path = path / MANIFEST
    return _parsed(path, content_digest(bounded(path, MAX_BYTES)))


@lru_cache(maxsize=4)
def _parsed(path: Path, _digest: str) -> Roster:
    return read_manifest(path)
