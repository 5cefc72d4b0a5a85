scenarios:
  - fusion/one-vehicle
seeds: 10
