"""The discrete-event simulator: engine, world, actors and sensors."""
