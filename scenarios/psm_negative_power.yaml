# Which negative_power should the headline's FM-with-Gumbel arm take?
# The log is the same SYNTHETIC one.
seed: 1

data:
  source: psm-like

policies:
  mostpop:
    model: mostpop
  fm:
    model: &swept {name: fm, dim: 32, negative_power: [0, 0.1, 0.25, 0.5, 0.75, 1]}
  fm-gumbel:
    model: *swept
    ranker: gumbel

offline:
  k: 10
  replicates: 3
