seed: 1
data:
  source: psm-like
  columns:
    user:
    item:
    time:
    rating:
  encoding:
  time_format:
  items:
  groups:
  min_rating:
  top_items: 40
  min_item_events:
  min_user_events: 7
  short_head_from: 0.6
  long_tail_below: 0.2
policies:
  mostpop:
    model:
      name: mostpop
    ranker:
      name: topk
    fallback: mostpop
  fm-pr:
    model:
      name: fm-pr
      dim: 4
      negatives: 4
      learning_rate: 0.004
      l2: 10.0
      batch_size: auto
      epochs: 2
      patience: 10
    ranker:
      name: gumbel
      pool: 100
      temperature: auto
      accuracy_budget: 0.2
    fallback: mostpop
offline:
  k:
  - 10
  exclude:
  - train
  - valid
  replicates: 1
world:
  logged_under:
  list_share: auto
  leave_share: 0.5
  popularity_as_taste: 0.5
  volume: 0.1
  turnover: auto
  repeats: false
  taste_dim: 2
simulation:
  rounds: 1
  replicates: 1
  k:
  arms:
    stay:
      1: mostpop
    to-fm-pr:
      1: fm-pr
  training:
    epochs: 2
    refit_every:
    window:
    validation_users: 3000
  sensitivity: {}
