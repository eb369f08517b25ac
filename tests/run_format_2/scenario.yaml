seed: 1
data:
  source: psm-like
  columns:
    user:
    item:
    time:
    rating:
    duration:
    title:
    from_list:
  encoding:
  time_format:
  sheet:
  list_values: []
  items:
  users:
  categories: []
  groups:
  merge_items_by:
  min_rating:
  min_watch:
  anonymous: []
  top_items: 30
  drop_top_items:
  min_item_events:
  min_user_events: 7
  short_head_from: 0.6
  long_tail_below: 0.2
policies:
  mostpop:
    model:
      name: mostpop
      window:
    ranker:
      name: topk
    fallback: mostpop
    rules:
  fm-pr:
    model:
      name: fm-pr
      dim: 4
      negatives: 4
      negative_power: 1.0
      learning_rate: 0.004
      l2: 10.0
      batch_size: auto
      epochs: 2
      patience: 10
      user_features: []
      item_features: []
    ranker:
      name: topk
    fallback: mostpop
    rules:
metrics: {}
plugin_folder:
offline:
  k:
  - 3
  split: leave_one_out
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
  catalogue: windows
  position_discount: 1.0
  tastes: low_rank
  taste_dim: 16
simulation:
  rounds: 1
  round:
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
  sensitivity:
    popularity_as_taste:
    - 1.0
  goal:
