# A broadcaster leaves MostPop, the list of the most popular items. What does it gain and lose?
#
# The log here is SYNTHETIC: it has the published statistics of the TV3 log, and none of its events.
# To ask the same of a real log that was collected under MostPop:
#   python -m simrec run scenarios/psm_mostpop_to_sr.yaml --data views.csv
# If something else collected it, add --set world.logged_under=none.
seed: 1

data:
  source: psm-like

policies:                     # a policy is a model and a ranker; the default ranker is top-k
  mostpop:
    model: mostpop
  fm:                         # a factorization machine; the settings here suit this log's validation events
    model: {name: fm, dim: 32}
  fm-pr:                      # the same, with negatives drawn by popularity, which cancels popularity
    model: {name: fm-pr, dim: 16, l2: 7}
  fm-sr:                      # FM-PR with stochastic lists: as much noise as costs 20% of the hit rate
    model: {name: fm-pr, dim: 16, l2: 7}
    ranker: {name: gumbel, pool: 100, temperature: auto}
  fm-gumbel:                  # FM with the same stochastic lists
    model: {name: fm, dim: 32, negative_power: 0}   # the best power in psm_negative_power.yaml
    ranker: {name: gumbel, pool: 100, temperature: auto}
  fm-balanced:                # FM with a price on each item, so that it is listed as often as it is played
    model: {name: fm, dim: 32}
    ranker: balanced
  dpr-reo:                    # trained so that popular and niche items reach their fans equally
    model: dpr-reo

offline:
  k: 10

world:                        # what a log cannot tell; every effect depends on these
  logged_under: mostpop       # so the list's own push is taken out of the items' popularity
  list_share: auto            # share of consumption that comes from the list: a guess, so measure yours

simulation:
  rounds: 24                  # a round is one retraining period, and adds a tenth of the log
  replicates: 4
  arms:                       # {first round: policy}. The first arm is the baseline
    stay: mostpop
    to-fm: {1: mostpop, 5: fm}
    to-fm-pr: {1: mostpop, 5: fm-pr}
    to-fm-sr: {1: mostpop, 5: fm-sr}
    to-fm-gumbel: {1: mostpop, 5: fm-gumbel}
    to-fm-balanced: {1: mostpop, 5: fm-balanced}
    to-dpr-reo: {1: mostpop, 5: dpr-reo}
  draws: 12                   # the forecast's worlds, in which the assumptions that a log cannot settle are drawn together
  goal: {lowest: eoe_taste, max_loss: {consumption: 0.02}}
