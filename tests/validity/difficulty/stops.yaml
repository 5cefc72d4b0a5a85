scenario: network/stops
small: {stops: 400}
entrant: dp-mixture
trials:
  - metric: coverage_error
    easy: {tracker.noise_m: 5, tracker.outlier_fraction: 0, car_park_fraction: 0, stops_per_site: 10}
    rising: {tracker.noise_m: 20, tracker.outlier_fraction: 1}
    falling: {spacing_m: 5, stops_per_site: 2}
  - metric: coverage_error
    easy: {tracker.noise_m: 1, stops_per_site: 8, kerb_fraction: 0, car_park_fraction: 0}
    rising: {kerb_fraction: 0.5}
  - metric: auc
    easy: {tracker.noise_m: 8, brief_fraction: 0.1, stops_per_site: 5}
    rising: {brief_fraction: 1, tracker.lost_fraction: 1}
    falling: {tracker.held_for_s: 5}
  - metric: auc
    easy: {tracker.lost_fraction: 1, tracker.lost_after_s: 2, stops_per_site: 5}
    falling: {traffic_per_stop: 0}
  - metric: auc
    easy: {tracker.noise_m: 8, tracker.lost_fraction: 1, tracker.lost_after_s: 3000}
    falling: {tracker.lost_after_s: 2}
not difficulties:
  size: stops
  the mix of stops and sites, on which the scores' scale depends: transient_fraction car_park_fraction
