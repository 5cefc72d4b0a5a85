"""Scenes of dynamic textures, for the `sequences` task."""
