# Beside the log's own premieres, little-known items arrive, items retire, and people change.
# Do good new items ever find their audience?
#
# The log is SYNTHETIC. No log says how strong these dynamics are, so vary those that matter to you.
seed: 1
data:
  source: broadcaster-like
  min_watch: 30
  anonymous: ["", guest]
  providers: producer         # a column of the item table
policies:
  weekly: {model: &weekly {name: mostpop, window: 7d}}
  fm: {model: &fm {name: fm, dim: 32}, fallback: *weekly}
  fm-explore:                 # one slot in five is random
    model: *fm
    ranker: {name: epsilon, epsilon: 0.2}
    fallback: *weekly
  fm-sr: {model: {name: fm-pr, dim: 16}, ranker: gumbel, fallback: *weekly}
world:
  logged_under: weekly
  catalogue: frozen           # today's items stay available until they retire
  new_items: 0.04             # each week, as a share of the catalogue
  retirement: 0.04
  new_item_awareness: 0.1     # a new item is as good as some logged one, and a tenth as well known
  buzz: 0.5                   # awareness follows recent consumption
  word_of_mouth: 1            # agents hear of what their friends consume
  drift: 0.02                 # tastes turn toward what is consumed
  boredom: 0.5                # agents tire of similar items
  visit_response: 0.5         # good lists bring people back
  leaving_response: 2         # good lists keep people from leaving
simulation:
  round: 7d
  rounds: 16
  replicates: 4
  networks: true
  arms:
    stay: weekly
    to-fm: {1: weekly, 2: fm}
    to-fm-explore: {1: weekly, 2: fm-explore}
    to-fm-sr: {1: weekly, 2: fm-sr}
  sensitivity:
    popularity_as_taste: [1]
    affinity_as_taste: [1]
    new_item_awareness: [0.5]
