# truthrange run examples/scenes/outage.yaml --out runs/outage
about: A courier passes through a wood, where only two receivers follow her, and one fails.
start: 10:25
duration: 15 min
carrier: 2.4 GHz
map: {use: grid, blocks: 4, block: 200 m, lights: false}

sites:
  depot: [-380 m, -20 m]
  market: [380 m, 220 m]
occluders:
  wood: {at: [0 m, 100 m], size: [300 m, 500 m]}

actors:
  courier:
    at: depot
    emits: true
    speed: {normal: [40 km/h, 4 km/h]}
    does:
      repeat:
        - drive_to: market
        - wait: {exponential: 20 s}
        - drive_to: depot

sensors:
  camera: {use: infrared, noise: 1.5 m}
  north: {use: doppler, at: [0 m, 0.6 km], height: 20 m, noise: 1 Hz}
  south: {use: doppler, at: [300 m, -0.5 km], height: 20 m, noise: 1 Hz}

timeline:
  outage: {at: 10:30, fail: north, for: 5 min}
