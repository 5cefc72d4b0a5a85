"""Stop tests, and the clusterers that group destination stops into sites."""
