"""Videos of flame, smoke and what resembles them. Every frame is a function of its time."""
