"""The scene of the whole chain: a city on roads, under a camera and receivers."""
