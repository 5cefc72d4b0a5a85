"""Linear dynamical systems as descriptors of motion, after Dimitropoulos et al. (VISAPP 2016)."""

from truthrange.algorithms.dynamics.martin import martin_distances

__all__ = ["martin_distances"]
