truthrange_format: 1
use: fusion/one-vehicle
version: 1
seed: 0
files: [episode.yaml, events.csv, measurements.csv, scene.png, sensors.yaml, truth.csv]
set:
  level: measurement
  frames: 20
  rate_hz: 20.0
  route:
    kind: bent
    start_m: [0.0, 191.5]
    heading_deg: -90.0
    shift_m: [0.0, 0.0]
    bend_m: 15.0
    wavelength_m: 383.0
    waypoints_m: []
    corner_radius_m: 15.0
    leg_m: 80.0
    turn_deg: 90.0
    path: null
    intensity_m2ps3: 1.0
    variation: {shift_m: 0.0, heading_deg: 0.0, bend_m: 0.0, speed_fraction: 0.0}
  vehicle:
    speed_mps: 13.0
    acceleration_mps2: 2.0
    cornering_mps2: 3.0
    stops: []
    speed_changes: []
    carrier_hz: 1747800000.0
    silences: []
  ir:
    rate_hz: null
    miss_probability: 0.0
    false_alarms: 0.0
    outages: []
    noise_m: 1.1
    bias_m: [0.0, 0.0]
    at: [0.0, 0.0, 1000.0]
    view_m: null
  doppler:
    rate_hz: null
    miss_probability: 0.0
    false_alarms: 0.0
    outages: []
    noise_hz: 1.1
    bias_hz: 0.0
    band_hz: 200.0
    receivers:
    - name: north
      at: [150.0, 600.0, 0.0]
      rate_hz: null
      noise_hz: null
      bias_hz: null
      miss_probability: null
      false_alarms: null
      outages: []
    - name: nadir
      at: [0.0, 0.0, 1000.0]
      rate_hz: null
      noise_hz: null
      bias_hz: null
      miss_probability: null
      false_alarms: null
      outages: []
    - name: west
      at: [-600.0, 0.0, 0.0]
      rate_hz: null
      noise_hz: null
      bias_hz: null
      miss_probability: null
      false_alarms: null
      outages: []
  occluders: []
  video: {gsd_m: 0.8, blur_m: 0.5, noise_k: 0.3, contrast_k: 6.0}
  iq: {snr_db: 30.0, sample_rate_hz: 1280.0, samples: 64}
