# The study of Gómez Duran et al. on Netflix Prize ratings.
# Fetch the files, then give one of them or their folder:
#   python -m simrec run scenarios/netflix_offline.yaml --data combined_data_1.txt
# The paper's sample of 78,071 ratings is not published, so its figures will not come out. The whole set has 100
# million; begin with a part of it.
seed: 1

data:
  source: netflix-prize       # every rating counts as feedback; the paper names no filter for these data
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
