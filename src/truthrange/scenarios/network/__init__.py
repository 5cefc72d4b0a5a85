"""Scenes for network discovery: a city with a hidden group, and the stops that make its sites."""
