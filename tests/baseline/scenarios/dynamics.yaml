# Every dynamic at once, with providers and networks, on more agents than the log has users.
data: {source: views.csv, items: items.csv, providers: producer}
policies:
  weekly: {model: {name: mostpop, window: 7d}}
  fm: {model: {name: fm, dim: 8, epochs: 3, item_features: genre}, ranker: epsilon}
offline: {k: 5, split: random}
world:
  time: frozen
  agents: 330
  choice: cascade
  repeats: false
  catalogue: frozen
  taste_dim: 4
  new_items: 0.1
  retirement: 0.05
  drift: 0.05
  boredom: 0.5
  visit_response: 0.5
  leaving_response: 2
  buzz: 0.5
  word_of_mouth: 1
simulation:
  rounds: 4
  replicates: 2
  networks: true
  arms: {stay: weekly, to-fm: {1: weekly, 2: fm}}
  sensitivity: {}
