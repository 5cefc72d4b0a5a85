# Amounts take units, and any value may be a distribution. For completion in an editor, see
# `truthrange show scene --schema`.
about: A van's round among other traffic. Which halts are visits, and which are red lights?
task: destinations
duration: 2 h
map: {use: town, blocks: 6}  # or grid, or a .graphml or .net.xml file

sites:
  depot: anywhere
  bakery: anywhere
  school: anywhere
actors:
  van:
    at: depot
    does:
      repeat:
        - drive_to: {choice: [depot, bakery, school]}
        - wait: {exponential: 5 min}
crowds:
  townsfolk: {count: 12, sites: 8, stay: 15 min}
