"""Trackers: from scans to the positions of targets."""
