# Which verdicts survive every assumption?
# The arms run again in nine further worlds, on the SYNTHETIC log of the scenario `broadcaster`.
seed: 1

data:
  source: broadcaster-like
  min_watch: 30
  anonymous: ["", guest]

policies:
  weekly: {model: &weekly {name: mostpop, window: 7d}}
  fm: {model: {name: fm, dim: 32}, fallback: *weekly}
  fm-sr: {model: {name: fm-pr, dim: 16}, ranker: gumbel, fallback: *weekly}

world:
  logged_under: weekly

simulation:
  round: 7d
  rounds: 8
  replicates: 3
  arms:
    stay: weekly
    to-fm: {1: weekly, 2: fm}
    to-fm-sr: {1: weekly, 2: fm-sr}
  sensitivity:                # each value is a world, with all else unchanged
    popularity_as_taste: [1]
    affinity_as_taste: [1]
    list_share: [0.1, 0.4]
    position_discount: [0, 2] # 0: every slot is seen alike; 2: attention falls fast
    repeats: [false]
    turnover: [0.2]
    tastes: [item_to_item]    # another form of the agents' tastes
  goal: {lowest: eoe_taste, max_loss: {consumption: 0.02}}
