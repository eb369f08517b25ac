# The loop on a log with repeats, availability and anonymous visits, in two worlds, with a goal.
data: {source: views.csv, items: items.csv, anonymous: [guest]}
policies:
  weekly: {model: &weekly {name: mostpop, window: 7d}}
  fm-sr: {model: {name: fm-pr, dim: 8, epochs: 3}, ranker: {name: gumbel, pool: 20}, fallback: *weekly}
  own: {model: plugins.CoViews}
metrics:
  rare_share: {name: plugins.rare_share, better: higher}
offline: {k: 5, split: time}
world: {logged_under: weekly, list_share: 0.15, taste_dim: 4, repeats: true}
simulation:
  round: 7d
  rounds: 3
  replicates: 3
  training: {window: 8, refit_every: 2}
  arms:
    stay: weekly
    to-fm-sr: {1: weekly, 2: fm-sr}
    to-own: {1: weekly, 3: own}
  sensitivity: {popularity_as_taste: [1]}
  goal: {lowest: eoe_taste, max_loss: {consumption: 0.05}}
