"""Dressed pedestrians, the cameras that see them, and their comings and goings."""
