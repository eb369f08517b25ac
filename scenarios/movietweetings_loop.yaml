# What does leaving MostPop gain and lose on a sparse real log?
# To resemble the broadcaster's log, it keeps the 552 most rated titles of MovieTweetings (Dooms, De Pessemier and Martens).
# It is downloaded once, or read from $SIMREC_DATA.
seed: 1

data:
  source: movietweetings-100k
  top_items: 552              # every rating counts as a view, whatever its value

policies:
  mostpop: {model: mostpop}
  fm: {model: {name: fm, dim: 32}}
  fm-pr: {model: {name: fm-pr, dim: 16, l2: 7}}
  fm-sr: {model: {name: fm-pr, dim: 16, l2: 7}, ranker: gumbel}
  fm-gumbel: {model: {name: fm, dim: 32}, ranker: gumbel}
  dpr-reo: {model: dpr-reo}

world:
  logged_under: none          # no list produced these ratings, so they show what browsing alone gives
  list_share: auto            # a guess: 30% of consumption comes from MostPop's list

simulation:
  rounds: 24
  replicates: 4
  arms:                       # {first round: policy}. The first arm is the baseline
    stay: mostpop
    to-fm: {1: mostpop, 5: fm}
    to-fm-pr: {1: mostpop, 5: fm-pr}
    to-fm-sr: {1: mostpop, 5: fm-sr}
    to-fm-gumbel: {1: mostpop, 5: fm-gumbel}
    to-dpr-reo: {1: mostpop, 5: dpr-reo}
