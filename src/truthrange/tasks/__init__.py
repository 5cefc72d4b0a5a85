"""What an observation, an estimate and a truth are, one module a task."""
