# The study of Zhu, Wang and Caverlee on Sci-Fi and Horror in MovieLens 1M.
# The log, by Harper and Konstan, is downloaded once, or read from $SIMREC_DATA.
seed: 1

data:
  source: ml-1m               # every rating counts as feedback, whatever its value
  order: rows                 # events with the same time keep the file's order
  groups:
    column: genres
    values: [Sci-Fi, Horror]
    drop_others: true         # films of none of these genres are left out
  min_user_events: 10

policies:
  bpr: {model: bpr}
  dpr-rsp: {model: dpr-rsp}   # aims at equal probabilities of being listed for all groups
  dpr-reo: {model: dpr-reo}   # aims at equal probabilities of reaching the people who like an item
  dpr-rsp-auto:               # the fairest model that keeps 95% of the F1 on validation events
    model: {name: dpr-rsp, alpha: auto}
  dpr-reo-auto:
    model: {name: dpr-reo, alpha: auto}
  fatr: {model: fatr}         # the paper's three baselines
  reg-rsp: {model: reg-rsp}
  reg-reo: {model: reg-reo}

offline:
  k: [1, 5, 10, 15]
  split: random               # with one test item a user, a small group has too few hits for its rate to be known
  exclude: [train]
  replicates: 3
