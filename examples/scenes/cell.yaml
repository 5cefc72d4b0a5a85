# truthrange run examples/scenes/cell.yaml --out runs/cell
about: A cell moves its meetings from the garage to the barn. The tip names only the garage.
task: discovery
start: 08:00
duration: 10 h
map: {use: town, blocks: 8}

sites:
  garage: anywhere
  barn: anywhere
  market: {at: anywhere, public: true}
  station: {at: anywhere, public: true}

actors:
  cell:
    count: 5
    at: anywhere
    covert: true
    does:
      repeat:
        - wait: {exponential: 40 min}
        - drive_to: {choice: [home, market, station], weights: [3, 1, 1]}
  shoppers:
    count: 15
    at: anywhere
    does:
      repeat:
        - wait: {exponential: 90 min}
        - drive_to: {choice: [home, market, station], weights: [2, 1, 1]}
crowds:
  townsfolk: {count: 30, stay: 90 min}

timeline:
  mornings: {at: 09:00, every: 90 min, until: 12:00, meet: cell, in: garage, for: 20 min}
  afternoons: {at: 14:00, every: 90 min, meet: cell, in: barn, for: {uniform: [10 min, 30 min]}}

cues: garage
budget: 150
