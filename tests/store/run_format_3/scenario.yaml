seed: 1
data:
  source: views.csv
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
  items: items.csv
  users:
  friends:
  providers: producer
  categories: []
  groups:
    column: genre
    values:
    drop_others: false
  merge_items_by:
  min_rating:
  min_watch:
  anonymous: []
  top_items: 24
  drop_top_items:
  min_item_events:
  min_user_events:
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
  fm:
    model:
      name: fm
      dim: 4
      negatives: 4
      negative_power: 0.0
      learning_rate: 0.008
      l2: 5.0
      batch_size: auto
      epochs: 3
      patience: 10
      user_features: []
      item_features: []
      inverse_propensity: false
      least_propensity: 0.01
    ranker:
      name: epsilon
      epsilon: 0.5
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
  audience:
  choice: clicks
  agents: 60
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
  taste_dim: 4
  new_items: 0.1
  retirement: 0.0
  new_item_awareness: 0.1
  drift: 0.0
  boredom: 0.0
  visit_response: 0.5
  leaving_response: 0.0
  buzz: 0.0
  word_of_mouth: 0.0
  friends: 10
  homophily: 0.5
simulation:
  rounds: 2
  round:
  replicates: 2
  k:
  arms:
    stay:
      1: mostpop
    test:
      1: mostpop
      2: ab
    all-fm:
      1: mostpop
      2: fm
  tests:
    ab:
      control: mostpop
      treatment: fm
      share: 0.5
      logs: shared
      catalogue: shared
      assign: agents
  training:
    epochs: 2
    refit_every:
    window:
    validation_users: 3000
  impressions: true
  estimate:
  - fm
  networks: true
  sensitivity: {}
  goal:
