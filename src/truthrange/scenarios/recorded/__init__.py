"""Recorded data in and out, one module a task."""
