"""One judge a task: its metrics, its pictures and its files."""

CATALOGUE = {
    "tracking": "truthrange.evaluation.judges.tracking:TrackingJudge",
    "discovery": "truthrange.evaluation.judges.discovery:DiscoveryJudge",
}
