# Every scene family, small: what `truthrange demo` runs.
scenarios:
  - use: fusion/one-vehicle
    set:
      occluders: [{kind: canopy, centre_m: [0, -70], size_m: [80, 60]}]
  - use: fusion/traffic
    set: {duration_s: 30}
  - use: network/stops
    set: {stops: 4000}
  - network/paper
  - use: skeletons/gestures
    set: {repetitions: 3}
  - use: textures/flame
    set: {clips: 4, frames: 48}
seeds: 3
