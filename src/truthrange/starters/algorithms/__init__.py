"""A starting algorithm for each task."""
