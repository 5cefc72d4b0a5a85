"""Studies: planning trials, running them in workers, and keeping their results."""
