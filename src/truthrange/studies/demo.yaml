# Every scene family, small: what `truthrange demo` runs.
scenarios:
  - fusion/one-vehicle
seeds: 10
