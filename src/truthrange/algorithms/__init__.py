"""The built-in algorithms. They see a task's observation and never the simulator."""

CATALOGUE = {
    "raw-ir": "truthrange.algorithms.tracking.raw_ir:RawIR",
    "frame-ml": "truthrange.algorithms.tracking.frame_ml:FrameML",
    "jmlf": "truthrange.algorithms.tracking.jmlf:JMLF",
    "ekf": "truthrange.algorithms.tracking.kalman:EKF",
    "smoother": "truthrange.algorithms.tracking.kalman:Smoother",
}
