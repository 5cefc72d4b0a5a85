# Every scene family, small: what `truthrange demo` runs.
scenarios:
  - use: fusion/one-vehicle
    set:
      occluders: [{kind: canopy, centre_m: [0, -70], size_m: [80, 60]}]
  - use: fusion/traffic
    set: {vehicles: 12, duration_s: 30}
    entrants: [gnn, jpda]
  - use: network/stops
    set: {stops: 2000}
    entrants: [dp-mixture, hdbscan]
  - network/paper
  - use: city/end-to-end
    set:
      sites: 120
      actors: 120
      tracks: 500
      duration_h: 4
      side_m: 950
      budget: 80
      cell: {members: 6, meeting_sites: 2, meetings: 4}
      decoys.groups: 1
  - use: ../starters/scenes/tracking.yaml
    name: scripted/depot
    entrants: [gnn, multi-smoother]
  - use: skeletons/gestures
    set: {repetitions: 2}
    entrants: [mean-pose, dtw, grassmann]
  - use: textures/flame
    set: {clips: 6, frames: 32, height_px: 48, width_px: 64}
    entrants: [mean-colour, lbp-top]
  - use: reid/lobby
    set: {training_people: 20}
    entrants: [mahalanobis, gmm, stripes]
seeds: 6
