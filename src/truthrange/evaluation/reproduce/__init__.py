"""Each published claim beside what we measure. A paper's module has `SOURCE` and `claims(lab)`."""

CATALOGUE = {
    "fusion": "truthrange.evaluation.reproduce.fusion",
    "network": "truthrange.evaluation.reproduce.network",
    "dynamics": "truthrange.evaluation.reproduce.dynamics",
    "reid": "truthrange.evaluation.reproduce.reid",
}
