"""A testbed for sensor fusion and pattern analysis."""
