"""The built-in algorithms. They see a task's observation and never the simulator."""

CATALOGUE = {
    "tracking": {
        "raw-ir": "truthrange.algorithms.tracking.raw_ir:RawIR",
        "frame-ml": "truthrange.algorithms.tracking.frame_ml:FrameML",
        "jmlf": "truthrange.algorithms.tracking.jmlf:JMLF",
        "ekf": "truthrange.algorithms.tracking.kalman:EKF",
        "ukf": "truthrange.algorithms.tracking.kalman:UKF",
        "particle": "truthrange.algorithms.tracking.particle:Particle",
        "imm": "truthrange.algorithms.tracking.imm:IMM",
        "smoother": "truthrange.algorithms.tracking.kalman:Smoother",
        "stonesoup": "truthrange.algorithms.tracking.stone_soup:StoneSoup",
        "gnn": "truthrange.algorithms.tracking.multi.causal:GNN",
        "jpda": "truthrange.algorithms.tracking.multi.causal:JPDA",
        "multi-smoother": "truthrange.algorithms.tracking.multi.offline:MultiSmoother",
        "wide-area": "truthrange.algorithms.tracking.wide.entrant:WideArea",
    },
    "destinations": {
        "dp-mixture": "truthrange.algorithms.destinations.entrants:DPMixture",
        "dbscan": "truthrange.algorithms.destinations.entrants:DBSCAN",
        "hdbscan": "truthrange.algorithms.destinations.entrants:HDBSCAN",
        "clusterer": "truthrange.algorithms.destinations.entrants:Clusterer",
    },
    "discovery": {
        "spectral": "truthrange.algorithms.discovery.entrants:Spectral",
        "threat": "truthrange.algorithms.discovery.entrants:Threat",
        "explore-detect": "truthrange.algorithms.discovery.entrants:ExploreDetect",
    },
    "pipeline": {"chain": "truthrange.algorithms.pipeline.chain:Chain"},
    "sequences": {
        "grassmann": "truthrange.algorithms.sequences.grassmann:Grassmann",
        "dtw": "truthrange.algorithms.sequences.nearest:DTW",
        "mean-pose": "truthrange.algorithms.sequences.posture:MeanPose",
        "classifier": "truthrange.algorithms.sequences.classifier:Classifier",
        "mean-colour": "truthrange.algorithms.sequences.video.baselines:MeanColour",
        "lbp-top": "truthrange.algorithms.sequences.video.baselines:LBPTOP",
        "texture": "truthrange.algorithms.sequences.video.texture:Texture",
        "lds": "truthrange.algorithms.dynamics.entrants:LDS",
        "hlds": "truthrange.algorithms.dynamics.entrants:HLDS",
        "bag-lds": "truthrange.algorithms.dynamics.entrants:BagLDS",
        "bag-hlds": "truthrange.algorithms.dynamics.entrants:BagHLDS",
    },
    "reid": {
        "mahalanobis": "truthrange.algorithms.reid.mixtures.entrants:Mahalanobis",
        "gmm": "truthrange.algorithms.reid.mixtures.entrants:GMM",
        "stripes": "truthrange.algorithms.reid.entrants:Stripes",
        "stripes-kissme": "truthrange.algorithms.reid.entrants:StripesKISSME",
        "stripes-xqda": "truthrange.algorithms.reid.entrants:StripesXQDA",
        "gog": "truthrange.algorithms.reid.entrants:GOG",
        "gog-kissme": "truthrange.algorithms.reid.entrants:GOGKISSME",
        "gog-xqda": "truthrange.algorithms.reid.entrants:GOGXQDA",
        "online": "truthrange.algorithms.reid.online:Online",
    },
}
"""By task."""

ADAPTERS = {"fit_predict": "clusterer", "predict": "classifier"}
"""The entrant that takes a scikit-learn estimator with this method as its `estimator`."""
