# What does a service with a weekly list of hits gain and lose by personal lists, on a real log?
# To resemble a broadcaster's, it keeps the 552 most rated titles of MovieTweetings (Dooms, De Pessemier and Martens).
# It is downloaded once, or read from $SIMREC_DATA.
seed: 1

data:
  source: movietweetings-100k
  top_items: 552              # every rating counts as a view, whatever its value

policies:
  weekly:                     # the most popular titles of the last week, which beat all others on this log's later events
    model: &weekly {name: mostpop, window: 7d}
  mostpop:                    # the most popular of all time
    model: mostpop
  fm-sr:
    model: {name: fm-pr, dim: 16, l2: 7}
    ranker: gumbel
    fallback: *weekly
  next-item:
    model: next-item
    fallback: *weekly
  balanced:                   # the same, with a price on each title, so that it is listed as often as it is played
    model: next-item
    ranker: balanced
    fallback: *weekly

offline:
  split: time                 # no model trains on the future

world:
  logged_under: none          # no list produced these ratings, so they show what browsing alone gives
  list_share: auto            # a guess: 30% of consumption comes from the weekly list

simulation:
  rounds: 12                  # weeks
  replicates: 4
  arms:                       # {first round: policy}. The first arm is the baseline
    weekly-hits: weekly
    all-time-hits: {1: weekly, 3: mostpop}
    fm-sr: {1: weekly, 3: fm-sr}
    next-item: {1: weekly, 3: next-item}
    next-item-balanced: {1: weekly, 3: balanced}
  goal: {highest: titles_80, max_loss: {consumption: 0.05}}
