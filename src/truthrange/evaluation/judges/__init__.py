"""One judge a task: its metrics, its pictures and its files."""

CATALOGUE = {
    "tracking": "truthrange.evaluation.judges.tracking:TrackingJudge",
    "destinations": "truthrange.evaluation.judges.destinations:DestinationsJudge",
    "discovery": "truthrange.evaluation.judges.discovery:DiscoveryJudge",
    "pipeline": "truthrange.evaluation.judges.pipeline:PipelineJudge",
    "sequences": "truthrange.evaluation.judges.sequences:SequencesJudge",
    "reid": "truthrange.evaluation.judges.reid:ReidJudge",
}
