# Do agents fitted to MovieTweetings behave as its users did?
#   simrec validate movietweetings_validation
# The log, by Dooms, De Pessemier and Martens, is downloaded once, or read from $SIMREC_DATA.
seed: 1

data:
  source: movietweetings-100k
  top_items: 552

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
