"""A city's trips, driven on roads second by second and sensed window by window."""
