# A task of your own, with a tuned algorithm and as many seeds as the ranking needs.
scenarios:
  - {use: "steps.py:NoisyStep", sweep: {noise: [0.5, 2.0]}}
algorithms:
  - steps.py:Cusum
  - {use: "steps.py:Windows", name: narrow}
  - use: steps.py:Windows
    name: tuned
    tune:
      random: {width: {low: 2, high: 100, log: true, integer: true}}
      draws: 12
      seeds: 20
seeds: auto
