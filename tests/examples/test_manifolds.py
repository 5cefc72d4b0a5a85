import runpy
from pathlib import Path

import numpy as np

from truthrange.algorithms.tracking.embeddings.named import METHODS


def test_each_manifold_is_drawn_under_each_embedding():
    figure = runpy.run_path(Path(__file__).parents[2] / "examples/manifolds.py")["draw"](60)
    assert len(figure.subfigs) == 3
    for panel in figure.subfigs:
        assert [axes.get_title() for axes in panel.axes[1:]] == list(METHODS)
        assert all(np.ptp(axes.collections[0].get_offsets()[:, 0]) > 0 for axes in panel.axes)
