"""The catalogue of scenes, simulated and recorded."""

CATALOGUE = {
    "tracking": {
        "fusion/one-vehicle": "truthrange.scenarios.fusion.one_vehicle:OneVehicle",
        "fusion/two-vehicles": "truthrange.scenarios.fusion.two_vehicles:TwoVehicles",
        "fusion/traffic": "truthrange.scenarios.fusion.traffic:Traffic",
        "recorded/tracking": "truthrange.scenarios.recorded.tracking:RecordedTracking",
    },
    "destinations": {
        "network/stops": "truthrange.scenarios.network.stops:TownStops",
        "recorded/stops": "truthrange.scenarios.recorded.stops:RecordedStops",
    },
    "discovery": {
        "network/paper": "truthrange.scenarios.network.hidden_cell:Paper",
        "network/hard": "truthrange.scenarios.network.hidden_cell:Hard",
        "recorded/graph": "truthrange.scenarios.recorded.graph:RecordedGraph",
        "recorded/trips": "truthrange.scenarios.recorded.trips:RecordedTrips",
    },
    "pipeline": {"city/end-to-end": "truthrange.scenarios.city.end_to_end:EndToEnd"},
    "sequences": {
        "textures/flame": "truthrange.scenarios.textures.fires:Flames",
        "textures/smoke": "truthrange.scenarios.textures.fires:Smokes",
        "skeletons/gestures": "truthrange.scenarios.skeletons.gestures:Gestures",
        "skeletons/twelve": "truthrange.scenarios.skeletons.gestures:Twelve",
        "recorded/sequences": "truthrange.scenarios.recorded.sequences:RecordedSequences",
    },
    "reid": {
        "reid/lobby": "truthrange.scenarios.reid.visits:Lobby",
        "reid/campus": "truthrange.scenarios.reid.visits:Campus",
        "recorded/people": "truthrange.scenarios.recorded.people:RecordedPeople",
    },
}
"""By task."""
