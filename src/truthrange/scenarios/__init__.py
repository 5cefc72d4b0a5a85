"""The catalogue of scenes, simulated and recorded."""

CATALOGUE = {
    "fusion/one-vehicle": "truthrange.scenarios.fusion:OneVehicle",
    "fusion/two-vehicles": "truthrange.scenarios.fusion.two_vehicles:TwoVehicles",
    "recorded/tracking": "truthrange.scenarios.recorded.tracking:RecordedTracking",
}
