scenario: reid/campus
small:
  {people: 8, newcomers: 0, repeat_probability: 0, cameras: 2, lookalike_fraction: 0,
   uniform_fraction: 0, occluded_fraction: 0, view.turn_deg: 0, view.spread_deg: 0, view.box_error: 0,
   view.stretches: 1, light.exposure: 0, light.red: 0, light.blue: 0, light.contrast: 0,
   light.saturation: 0, light.slope: 0, light.sun: 0, light.dapple: 0, light.folds: 0,
   response.dimming: 0, response.cast: 0, response.gamma: 0, response.distance: 0,
   response.sharpening: 0, response.noise: 0, masks.erosion: 0, masks.holes: 0, masks.background: 0,
   masks.shadow_probability: 0, masks.obstacle_probability: 0}
entrant: colours
metric: margin
trials:
  - metric: map
    easy: {uniform_fraction: 1}
    rising: {view.box_error: 0.1, light.exposure: 1, light.red: 0.5, light.blue: 0.5,
             light.contrast: 0.5, light.slope: 1, light.sun: 1, light.dapple: 1, response.dimming: 1.5,
             masks.holes: 3, masks.erosion: 3, masks.background: 3}
  - metric: map
    easy: {light.exposure: 1, people: 2}
    rising: {people: 12}
  - entrant: pixels
    rising: {occluded_fraction: 1, view.turn_deg: 90, view.spread_deg: 180, light.folds: 0.5,
             light.saturation: 1, response.cast: 1, response.gamma: 0.5, response.blur_px: 5,
             response.distance: 1, response.noise: 100, uniform_fraction: 1}
  - rising: {masks.shadow_probability: 0.5}
  - metric: rival
    easy: {people: 12}
    rising: {lookalike_fraction: 1}
  - easy: {occluded_fraction: 1}
    rising: {masks.obstacle_probability: 1}
not difficulties:
  size: training_people
  the mix of probes: newcomers repeat_probability cameras
  the same in every picture: view.first_deg response.sharpening
  each picture has its own cut of the background in any case: view.stretches
