# A broadcaster's real service: an edited weekly MostPop against personal lists.
#
# The log is SYNTHETIC. It has premieres that fade, availability windows, rewatching, brief plays and signed-out viewers.
# docs/guides/broadcasters.md shows how to ask the same question of your own log.
seed: 1

data:
  source: broadcaster-like    # its item table has titles, genres, available_from and available_until
  groups: {column: genre}
  min_watch: 30               # in seconds; a shorter play is dropped
  anonymous: ["", guest]      # the ids of signed-out viewers

policies:
  weekly:                     # what the service runs today
    model: &weekly {name: mostpop, window: 7d}
    rules: &editorial
      pinned: {1: p1}         # the news comes first
      blocked: [p6, p12]
      quotas:
        Culture: {min: 1}
        Sport: {max: 2}
  fm:
    model: {name: fm, dim: 32}
    fallback: *weekly         # for newcomers and signed-out viewers
    rules: *editorial
  fm-gumbel:
    model: {name: fm, dim: 32}
    ranker: gumbel
    fallback: *weekly
    rules: *editorial
  fm-sr:
    model: {name: fm-pr, dim: 16}
    ranker: gumbel
    fallback: *weekly
    rules: *editorial

offline:
  split: time                 # no model trains on the future

world:
  logged_under: weekly
  list_share: auto            # measured from the log's from_list column
  repeats: true

simulation:
  round: 7d
  rounds: 12
  replicates: 4
  arms:
    stay: weekly
    to-fm: {1: weekly, 3: fm}
    to-fm-gumbel: {1: weekly, 3: fm-gumbel}
    to-fm-sr: {1: weekly, 3: fm-sr}
  goal:                       # the broadest viewing that keeps the plays, and Culture's share of them
    highest: titles_80
    max_loss: {consumption: 0.03}
    at_least: {"play_share:genre=Culture": 0.15}
