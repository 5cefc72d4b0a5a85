"""Trackers of many targets in clutter."""
