truthrange_format: 1
use: reid/lobby
version: 1
seed: 0
files: [episode.yaml, events.csv, images, manifest.csv, masks, scene.png, timeline.png]
set:
  people: 2
  training_people: 2
  newcomers: 0
  repeat_probability: 0
  cameras: 1
  lookalike_fraction: 0.2
  uniform_fraction: 0
  occluded_fraction: 0.06
  view: {first_deg: 0.0, turn_deg: 106.0, spread_deg: 50.0, box_error: 0.007, stretches: 2}
  light: {exposure: 0.12, red: 0.02, blue: 0.04, contrast: 0.05, saturation: 0.25, slope: 0.36, sun: 
      0.35, dapple: 0.1, folds: 0.13}
  response: {dimming: 0.13, cast: 0.02, gamma: 0.03, blur_px: 0.64, distance: 0.15, sharpening: 0.8, 
      noise: 2.0}
  masks: {erosion: 0.42, holes: 0.17, background: 0.37, shadow_probability: 0.25, 
      obstacle_probability: 0.5}
