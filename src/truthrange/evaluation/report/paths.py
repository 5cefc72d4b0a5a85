"""Keeping the folders and the name of the author's machine out of a page that is mailed."""

import re
from pathlib import PurePosixPath
from typing import Any

_QUOTED = re.compile(r"""(?<=["'])/[^"'\n]*/""")
_BARE = re.compile(r"""(?<![^\s(\[=])/(?:[^\s/"']+/)+""")


def without_folders(text: str) -> str:
    """`text` with the file's name alone left of each absolute path."""
    return _BARE.sub("…/", _QUOTED.sub("…/", text))


def values_without_folders(value: Any) -> Any:
    """The same for parameters, where a path is a whole value and may hold spaces."""
    if isinstance(value, dict):
        return {key: values_without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return [values_without_folders(item) for item in value]
    is_path = isinstance(value, str) and value.startswith("/")
    return f"…/{PurePosixPath(value).name}" if is_path else value


def without_hosts(run: dict[str, Any]) -> dict[str, Any]:
    """A run's provenance with its machines described and counted, but not named."""
    machine = {key: value for key, value in run.get("machine", {}).items() if key != "host"}
    return (
        run | {"machine": machine} | ({"workers": len(run["workers"])} if "workers" in run else {})
    )
