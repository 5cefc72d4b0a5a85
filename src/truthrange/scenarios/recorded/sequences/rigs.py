"""The bones of the common sensors, each in its data sets' own order of joints."""

from truthrange.tasks.sequences import Bones


def _bones(*parents: int | None) -> Bones:
    return tuple((parent, child) for child, parent in enumerate(parents) if parent is not None)


MSR = _bones(2, 2, 3, 6, 6, 6, None, 0, 1, 7, 8, 9, 10, 4, 5, 13, 14, 15, 16, 2)
KINECT = _bones(None, 0, 1, 2, 2, 4, 5, 6, 2, 8, 9, 10, 0, 12, 13, 14, 0, 16, 17, 18)
OPENNI = _bones(1, 2, None, 1, 3, 4, 1, 6, 7, 2, 9, 10, 2, 12, 13)
