# Does DPR keep treating genres alike once it learns from its own lists?
# MovieLens 1M (Harper and Konstan), cut to the six genres of Zhu, Wang and Caverlee.
# It is downloaded once, or read from $SIMREC_DATA.
seed: 1

data:
  source: ml-1m
  groups:
    column: genres
    values: [Sci-Fi, Adventure, Crime, Romance, Children's, Horror]
    drop_others: true
  min_rating: 4               # keep only the films that users liked
  min_user_events: 10

policies:
  bpr: {model: bpr}
  dpr-rsp: {model: dpr-rsp}
  dpr-reo: {model: dpr-reo}

offline:
  k: 15
  split: random

world:
  logged_under: none          # the log is taken to show what browsing alone gives

simulation:
  rounds: 12
  replicates: 3
  arms:                       # the first arm is the baseline
    bpr: bpr
    dpr-rsp: dpr-rsp
    dpr-reo: dpr-reo
