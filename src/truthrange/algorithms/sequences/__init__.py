"""Classifiers of skeleton clips and video, and detectors of flame and smoke."""
