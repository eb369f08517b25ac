# ml1m_offline with the training settings of Gómez Duran et al.
# Its aim is to reproduce their table, and not to beat it.
seed: 1

data:
  source: ml-1m               # Harper and Konstan; downloaded once, or read from $SIMREC_DATA
  order: rows                 # events with the same time keep the file's order
  min_rating: 4               # these three filters give the paper's data set
  min_item_events: 6
  min_user_events: 6

policies:
  random: {model: random}
  mostpop: {model: mostpop}
  fm:
    model: &authors
      name: fm
      dim: 64
      learning_rate: 0.001
      batch_size: 102         # their 512 examples: an event and its 4 negatives are 5
      l2: 28                  # their weight decay of 1e-5 on a mean loss, times an epoch's 2.8 million examples
  fm-pr:
    model: {<<: *authors, name: fm-pr}
  fm-sr:
    model: {<<: *authors, name: fm-pr}
    ranker: {name: gumbel, temperature: 1}

world:
  repeats: false              # as in the paper, whatever the log

offline:
  k: 10
  exclude: [train]
  replicates: 3
