# The study of Gómez Duran et al. on MovieLens 1M, with simrec's default settings.
# The paper is "Overcoming Undesired Effects in Personalized Recommender Systems by Leveraging Uncertainty".
seed: 1

data:
  source: ml-1m               # Harper and Konstan; downloaded once, or read from $SIMREC_DATA
  order: rows                 # events with the same time keep the file's order
  min_rating: 4               # these three filters give the paper's data set
  min_item_events: 6
  min_user_events: 6

policies:
  random: {model: random}
  mostpop: {model: mostpop}
  fm: {model: fm}
  fm-pr: {model: fm-pr}
  fm-sr: {model: fm-pr, ranker: gumbel}                            # the temperature that costs 20% of the hit rate
  fm-sr-t1: {model: fm-pr, ranker: {name: gumbel, temperature: 1}} # the paper's temperature

world:
  repeats: false              # as in the paper, whatever the log

offline:
  k: 10
  exclude: [train]            # as in the paper: a user's validation item may take a slot
  replicates: 3
