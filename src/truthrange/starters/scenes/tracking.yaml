# Amounts take units, and any value may be a distribution. For completion in an editor, see
# `truthrange show scene --schema`.
about: Two cars meet at a depot while a receiver is down.
start: 10:00
duration: 8 min
map: {use: grid, blocks: 4, block: 150 m}  # or town, or a .graphml or .net.xml file

sites:
  home: [-280 m, -20 m]  # east and north of the centre
  shop: anywhere
  depot: [130 m, 20 m]
occluders:
  trees: {at: [-60 m, 0 m], size: [120 m, 60 m]}

actors:
  ann:
    at: home
    emits: true
    does:
      - wait: {uniform: [5 s, 30 s]}
      - patrol: [shop, home]
  bob: {at: shop, speed: 40 km/h}

sensors:
  camera: {use: infrared, noise: 1.5 m, misses: 5%}
  north: {use: doppler, at: [0 m, 400 m], height: 20 m}

timeline:
  outage: {at: 10:02, fail: north, for: 1 min}
  talk: {at: 10:06, meet: [ann, bob], in: depot, for: 1 min}
