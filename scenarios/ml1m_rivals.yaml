# The stochastic ranker against what a practitioner would try first.
# A list of values is a sweep: each value becomes a policy, and the report draws their accuracy against exposure.
seed: 1

data:
  source: ml-1m               # Harper and Konstan; downloaded once, or read from $SIMREC_DATA
  order: rows                 # events with the same time keep the file's order
  min_rating: 4               # these three filters give the paper's data set
  min_item_events: 6
  min_user_events: 6

policies:
  fm:
    model: {name: fm, negative_power: [0, 0.25, 0.5, 0.75, 1]}     # from FM to FM-PR
  fm-sr:
    model: {name: fm, negative_power: 1}
    ranker: {name: gumbel, accuracy_budget: [0.05, 0.1, 0.2]}
  ease:
    model: ease
  ease-gumbel:
    model: ease
    ranker: {name: gumbel, accuracy_budget: [0.05, 0.1, 0.2]}
  ease-epsilon:
    model: ease
    ranker: {name: epsilon, epsilon: [0.05, 0.1, 0.2]}
  ease-calibrated:
    model: ease
    ranker: {name: calibrated, weight: [0.2, 0.5, 0.9]}

offline:
  k: 10
  exclude: [train]
  replicates: 3
