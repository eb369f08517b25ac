# What does leaving MostPop gain and lose on a dense real log?
# MovieLens 1M (Harper and Konstan) is downloaded once, or read from $SIMREC_DATA.
seed: 1

data:
  source: ml-1m
  min_rating: 4               # these three filters give the data set of Gómez Duran et al.
  min_item_events: 6
  min_user_events: 6

policies:
  mostpop: {model: mostpop}
  fm: {model: fm}
  fm-pr: {model: fm-pr}
  fm-sr: {model: fm-pr, ranker: gumbel}

offline:
  k: 10
  exclude: [train]            # as in that paper: a user's validation item may take a slot

world:
  logged_under: none          # the log is taken to show what browsing alone gives
  list_share: auto            # a guess: 30% of consumption comes from MostPop's list

simulation:
  rounds: 12
  replicates: 3
  arms:                       # {first round: policy}. The first arm is the baseline
    stay: mostpop
    to-fm: {1: mostpop, 5: fm}
    to-fm-pr: {1: mostpop, 5: fm-pr}
    to-fm-sr: {1: mostpop, 5: fm-sr}
