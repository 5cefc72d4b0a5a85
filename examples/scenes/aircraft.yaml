# truthrange run examples/scenes/aircraft.yaml --out runs/aircraft
extends: outage.yaml
about: The same courier, watched from a circling aircraft whose radar sees into the wood.
duration: 8 min

aircraft:
  plane: {circles: [0 m, 0 m], radius: 400 m, height: 3000 ft, speed: 70 kn}

sensors:
  camera: {on: plane, view: 900 m}
  radar: {use: radar, on: plane, rate: 0.5 Hz, noise: {range: 3 m, bearing: 0.3 deg}}
  north: null
  south: null

timeline:
  outage: null
