# Do agents fitted to MovieLens 1M behave as its users did?
#   simrec validate ml1m_validation
# The log, by Harper and Konstan, is downloaded once, or read from $SIMREC_DATA.
seed: 1

data:
  source: ml-1m
  min_rating: 4
  min_item_events: 6
  min_user_events: 6

policies:                     # many different ones, to test whether the agents rank them correctly
  random: {model: random}
  mostpop: {model: mostpop}
  mostpop-gumbel: {model: mostpop, ranker: {name: gumbel, temperature: 1}}
  fm: {model: fm}
  fm-gumbel: {model: fm, ranker: gumbel}
  fm-pr: {model: fm-pr}
  fm-sr: {model: fm-pr, ranker: gumbel}
  bpr: {model: bpr}
  dpr-rsp: {model: dpr-rsp}
  ease: {model: ease}
