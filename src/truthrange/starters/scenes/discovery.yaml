# Amounts take units, and any value may be a distribution. For completion in an editor, see
# `truthrange show scene --schema`.
about: Four people who meet at a garage, among the errands of a town.
task: discovery
duration: 4 h
map: {use: town, blocks: 6}  # or grid, or a .graphml or .net.xml file

sites:
  garage: anywhere
actors:
  cell: {count: 4, at: anywhere, covert: true, does: {repeat: [{wait: 10 min}, {drive_to: home}]}}
crowds:
  townsfolk: {count: 20, stay: 40 min}

timeline:
  talks: {at: 09:00, every: 1 h, meet: cell, in: garage, for: {uniform: [5 min, 15 min]}}
cues: garage
