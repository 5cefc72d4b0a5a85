truthrange_format: 1
use: skeletons/gestures
version: 1
seed: 0
files: [bones.csv, classes.csv, clips, clips.gif, episode.yaml, events.csv, manifest.csv, scene.png]
set:
  gestures: [bend forward, left kick, right kick, raise hands, wave, push]
  own_gestures: {}
  subjects: 2
  repetitions: 1
  variety: {style_deg: 10.0, vigour: 0.25, tempo: 0.18, heading_deg: 25.0, left_handed_fraction: 
      0.12, idle_s: 1.5, fidget_probability: 0.35}
  sensor: {rate_hz: 5.0, jitter_m: 0.004, bias_m: 0.015, guess_m: 0.06, lost_fraction: 0.01, 
      hidden_lost_fraction: 0.25, swap_probability: 0.1, dropout_probability: 0.1, fault_s: 1.0}
