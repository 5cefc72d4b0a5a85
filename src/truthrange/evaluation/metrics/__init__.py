"""Pure scoring functions over arrays."""
