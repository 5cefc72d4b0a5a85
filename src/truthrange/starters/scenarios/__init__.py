"""A starting scenario for each task."""
