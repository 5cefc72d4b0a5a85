"""A town in which tracked vehicles stop. Positions are complex numbers, x + iy, in metres."""
