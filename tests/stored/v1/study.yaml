# The study behind results.sqlite: one small scene of each task.
scenarios:
  - {use: fusion/one-vehicle, set: {frames: 20}, sweep: {ir.noise_m: [1]}}
  - {use: network/stops, set: {stops: 60}}
  - {use: network/paper, set: {budget: 20}}
  - {use: skeletons/gestures, set: {subjects: 2, repetitions: 1}}
algorithms: [ekf, dbscan, spectral, mean-pose]
seeds: 1
