"""Lets a plug-in import the modules beside it, even if another plug-in has its own of that name."""

import hashlib
import importlib
import sys
from pathlib import Path
from types import ModuleType

_STANDARD = sys.stdlib_module_names


class Folders:
    """Keeps one plug-in folder on `sys.path`, and shelves the modules of the others."""

    def __init__(self) -> None:
        self._active: Path | None = None
        self._already: set[str] = set()
        self._shelved: dict[Path, dict[str, ModuleType]] = {}

    def enter(self, folder: Path | None) -> None:
        """From now on, imports look in `folder` first."""
        if folder == self._active:
            return
        if self._active is not None:
            if str(self._active) in sys.path:
                sys.path.remove(str(self._active))
            own = [n for n in sys.modules.keys() - self._already if _lives_in(n, self._active)]
            self._shelved[self._active] = {name: sys.modules.pop(name) for name in own}
        self._active = folder
        if folder is not None:
            self._already = set(sys.modules)
            sys.path.insert(0, str(folder))
            sys.modules.update(self._shelved.pop(folder, {}))

    def forget(self) -> None:
        """Have every plug-in read again, as it may have been edited."""
        self.enter(None)
        self._shelved.clear()
        importlib.invalidate_caches()

    def load(self, file: Path) -> ModuleType:
        """The module in `file`, inside a package that stands for its folder."""
        self.enter(file.parent)
        package = f"plugins_{hashlib.sha256(bytes(file.parent)).hexdigest()[:12]}"
        if package not in sys.modules:
            sys.modules[package] = ModuleType(package)
            sys.modules[package].__path__ = [str(file.parent)]
        name = f"{package}.{file.stem.replace('.', '_')}"
        if name not in sys.modules:
            # Its own name, where that is free, lets child processes and numba's cache import it.
            free = file.stem.isidentifier() and file.stem not in sys.modules.keys() | _STANDARD
            names = [file.stem, name] if free else [name]
            module = ModuleType(names[0])
            sys.modules.update(dict.fromkeys(names, module))
            module.__file__, module.__package__ = str(file), package
            try:
                exec(compile(file.read_bytes(), file, "exec"), vars(module))
            except BaseException:
                for failed in names:
                    del sys.modules[failed]
                raise
        return sys.modules[name]


def _lives_in(name: str, folder: Path) -> bool:
    top = vars(sys.modules.get(name.partition(".")[0]) or ModuleType(name))
    places = [Path(place) for place in top.get("__path__") or [top.get("__file__") or ""]]
    return any(folder in (place, place.parent) for place in places)


FOLDERS = Folders()
