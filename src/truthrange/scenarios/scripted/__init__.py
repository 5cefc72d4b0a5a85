"""Scenes that users script themselves, in Python or in YAML."""
