"""The client's folders, rebuilt below a temporary one.

It holds the files that were sent. Beside them are links to whatever this machine has in the same
places, so a plug-in finds the large files of a shared disk where it expects them.
"""

import os
import pickle
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from truthrange.errors import InputError
from truthrange.evaluation.plugins.component import Component
from truthrange.evaluation.plugins.folders import FOLDERS
from truthrange.evaluation.tournament.cluster.parcel import Parcel, data_of
from truthrange.evaluation.tournament.records import Outcome
from truthrange.evaluation.tournament.trial import Fixture
from truthrange.files.disk import content_digest

ADVICE = "Every worker needs the same data under the same path."


class Mirror:
    """Of `parcel`, in the empty folder `root`."""

    def __init__(self, parcel: Parcel, root: Path) -> None:
        self._parcel, self._root = parcel, root.resolve()
        self._known = {*parcel.files, *(file for files in parcel.data for file in files)}
        self._known.update([folder for file in self._known for folder in file.parents])

    def enter(self) -> list[Fixture]:
        """Build it and work in it. Raises InputError unless all declared data is the client's."""
        parcel = self._parcel
        self._build()
        digest_of = cache(content_digest)
        for file, digest in (item for files in parcel.data for item in files.items()):
            if (own := digest_of(self._place(file))) != digest:
                raise InputError(difference(file, own))
        os.chdir(self._place(parcel.working_folder))
        sys.path[:0] = [str(self._place(folder)) for folder in parcel.import_path]
        components = [self._moved(*sent) for sent in pickle.loads(parcel.components)]
        for component, files in zip(components, parcel.data, strict=True):
            if component.is_built_in and not files:
                continue
            expected = {self._place(file).resolve() for file in files} | files.keys()
            for file in data_of(component):
                if not {file, file.resolve()} & expected:
                    raise InputError(f"{file} is there, but not on the client. {ADVICE}")
        FOLDERS.enter(None)
        return parcel.open_fixtures(components)

    def as_at_home(self, outcome: Outcome) -> Outcome:
        """With the client's paths."""
        trial = outcome.trial
        trial = replace(trial, reason=self.plain(trial.reason), detail=self.plain(trial.detail))
        inputs = {self.plain(file): digest for file, digest in outcome.inputs.items()}
        return replace(outcome, trial=trial, inputs=inputs)

    def plain(self, text: str) -> str:
        """`text` with the client's paths."""
        return text.replace(str(self._root), "")

    def _place(self, path: Path) -> Path:
        return self._root / path.relative_to(path.anchor)

    def _build(self) -> None:
        parcel = self._parcel
        inner = {parcel.working_folder, *parcel.bases, *(file.parent for file in parcel.files)}
        folders = inner.union(*(folder.parents for folder in inner))
        for folder in folders:
            self._place(folder).mkdir(parents=True, exist_ok=True)
        for file, content in parcel.files.items():
            self._place(file).write_bytes(content)
        # A disk that is mounted on demand is not listed, so declared data is linked by name.
        others = {path for path in self._known if path.parent in folders}
        for folder in folders:
            with suppress(OSError):
                others.update(folder.iterdir())
        for path in others - folders - parcel.files.keys():
            if path.name != "__pycache__":
                self._place(path).symlink_to(path)

    def _moved(self, component: Component, file: Path | None) -> Component:
        if file:
            component = component.moved(self._place(file))
        settings = self._respelled(component.settings)
        return replace(component, base=self._place(component.base), settings=settings)

    def _respelled(self, value: Any) -> Any:
        """Settings that name a known file without the help of a base, pointed at the mirror."""
        if isinstance(value, Mapping):
            return {key: self._respelled(item) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(map(self._respelled, value))
        if isinstance(value, str | Path):
            path = Path(value)
            if path.parts[:1] == ("~",):
                path = self._parcel.home.joinpath(*path.parts[1:])
            if path in self._known and path.name:
                return type(value)(self._place(path))
        return value


def difference(file: Path, digest: str) -> str:
    """What to say of a worker's file that is not the client's; `digest` is the worker's."""
    return f"{file} {'has other content' if digest else 'is missing'} there. {ADVICE}"
