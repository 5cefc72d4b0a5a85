"""The catalogue of scenes, simulated and recorded."""

CATALOGUE = {
    "fusion/one-vehicle": "truthrange.scenarios.fusion:OneVehicle",
    "recorded/tracking": "truthrange.scenarios.recorded.tracking:RecordedTracking",
}
