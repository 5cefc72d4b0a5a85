truthrange_format: 1
use: network/stops
version: 1
seed: 0
files: [episode.yaml, events.csv, scene.png, stops.csv, traffic.csv]
set:
  stops: 60
  transient_fraction: 0.4
  stops_per_site: 25.0
  spacing_m: 30.0
  car_park_fraction: 0.04
  brief_fraction: 0.2
  kerb_fraction: 0.05
  traffic_per_stop: 2.0
  tracker: {noise_m: 2.0, outlier_fraction: 0.02, lost_fraction: 0.35, lost_after_s: 45.0, 
      held_for_s: 3600.0}
