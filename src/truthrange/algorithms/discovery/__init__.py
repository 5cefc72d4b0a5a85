"""Network discovery: explorers that spend a budget of tracks, and detectors that score sites."""
