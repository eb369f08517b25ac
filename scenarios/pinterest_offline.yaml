# The study of Gómez Duran et al. on Pinterest-20.
# The log is by Geng et al., as split for He et al.'s Neural Collaborative Filtering.
# Fetch pinterest-20.train.rating and pinterest-20.test.rating into a folder, then:
#   python -m simrec run scenarios/pinterest_offline.yaml --data FOLDER
seed: 1

data:
  source: pinterest-20
  order: rows                 # events with the same time keep the file's order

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
