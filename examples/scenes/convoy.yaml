# truthrange run examples/scenes/convoy.yaml --out runs/convoy
about: Lorries in line pass under trees, where only their radios give them away.
duration: 4 min
rate: 2 Hz
map: {use: grid, blocks: 4, block: 200 m}

sites:
  depot: [-380 m, -25 m]
  camp: [380 m, 225 m]
occluders:
  trees: {at: [-100 m, 0 m], size: [220 m, 90 m]}

actors:
  lorry:
    at: depot
    emits: true
    speed: 11 m/s
    followers: 3
    gap: 15 m
    # silent_in: trees
    does:
      - wait: {uniform: [5 s, 15 s]}
      - drive_to: [100 m, -2 m]  # a checkpoint
      - wait: 15 s
      - drive_to: camp

sensors:
  ir: {use: infrared, misses: 5%, false_alarms: 0.5}
  north: {use: doppler, at: [0 m, 500 m], height: 20 m}
  west: {use: doppler, at: [-550 m, -150 m], height: 20 m}
  south: {use: doppler, at: [250 m, -500 m], height: 20 m}
