"""How far a worker's resident memory rises during a trial, from Linux's high-water mark."""

import ctypes
import os
import re

_SIZES = re.compile(rb"VmHWM:\s*(\d+) kB\nVmRSS:\s*(\d+) kB")
_SLACK_KB = 1024


class Gauge:
    """Raises OSError where the system keeps no such mark."""

    def __init__(self) -> None:
        self._status = os.open("/proc/self/status", os.O_RDONLY)
        self._marks = os.open("/proc/self/clear_refs", os.O_WRONLY)
        self._trim = getattr(ctypes.CDLL(None), "malloc_trim", lambda _: 0)
        self._base_kb = self._held_kb = self._peak_kb = 0
        self.start()

    def start(self) -> None:
        """Count from now."""
        self._held_kb = self._peak_kb = 0
        self.resume()

    def pause(self) -> None:
        """Leave out what happens until `resume`."""
        mark_kb, resident_kb = self._sizes_kb()
        self._peak_kb = max(self._peak_kb, mark_kb - self._base_kb)
        self._held_kb = resident_kb - self._base_kb

    def resume(self) -> None:
        """Count on from what was held at the pause."""
        resident_kb = self._sizes_kb()[1]
        if abs(resident_kb - self._base_kb - self._held_kb) > _SLACK_KB:
            self._trim(0)  # or a trial could fill, unseen, what an earlier one has freed
            resident_kb = self._sizes_kb()[1]
        os.write(self._marks, b"5")
        self._base_kb = resident_kb - self._held_kb

    def peak_mb(self) -> float:
        """The greatest rise since `start`."""
        self.pause()
        return round(self._peak_kb * 1024 / 1e6, 1)

    def _sizes_kb(self) -> tuple[int, int]:
        found = _SIZES.search(os.pread(self._status, 65536, 0))
        if found is None:
            raise OSError("no high-water mark of memory")
        return int(found[1]), int(found[2])
