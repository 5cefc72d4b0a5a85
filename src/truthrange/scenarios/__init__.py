"""The catalogue of scenes, simulated and recorded."""

CATALOGUE = {
    "fusion/one-vehicle": "truthrange.scenarios.fusion:OneVehicle",
    "fusion/two-vehicles": "truthrange.scenarios.fusion.two_vehicles:TwoVehicles",
    "fusion/traffic": "truthrange.scenarios.fusion.traffic:Traffic",
    "network/paper": "truthrange.scenarios.network.hidden_cell:Paper",
    "network/hard": "truthrange.scenarios.network.hidden_cell:Hard",
    "network/stops": "truthrange.scenarios.network.stops:TownStops",
    "textures/flame": "truthrange.scenarios.textures.fires:Flames",
    "textures/smoke": "truthrange.scenarios.textures.fires:Smokes",
    "skeletons/gestures": "truthrange.scenarios.skeletons.gestures:Gestures",
    "skeletons/twelve": "truthrange.scenarios.skeletons.gestures:Twelve",
    "recorded/stops": "truthrange.scenarios.recorded.stops:RecordedStops",
    "recorded/tracking": "truthrange.scenarios.recorded.tracking:RecordedTracking",
    "recorded/graph": "truthrange.scenarios.recorded.graph:RecordedGraph",
    "recorded/sequences": "truthrange.scenarios.recorded.sequences:RecordedSequences",
    "recorded/trips": "truthrange.scenarios.recorded.trips:RecordedTrips",
}
