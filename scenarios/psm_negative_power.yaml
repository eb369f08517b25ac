# Which negative_power suits FM with stochastic lists?
# The answer sets the policy fm-gumbel in psm_mostpop_to_sr.yaml, which has the same SYNTHETIC log.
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
