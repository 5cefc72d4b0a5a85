# truthrange run examples/noise_study.yaml --out runs/noise
scenarios:
  - use: fusion/one-vehicle
    name: noisy-ir
    sweep: {ir.noise_m: [1, 2, 4]}
algorithms:
  - ekf
  - raw-ir
  - use: alpha_beta.py:AlphaBeta
    sweep: {gain: [0.1, 0.3]}
seeds: 10
