# The balanced ranker on MovieLens 1M, with the data and the protocol of ml1m_offline.
seed: 1

data:
  source: ml-1m               # Harper and Konstan; downloaded once, or read from $SIMREC_DATA
  order: rows                 # events with the same time keep the file's order
  min_rating: 4
  min_item_events: 6
  min_user_events: 6

policies:
  fm-sr: {model: fm-pr, ranker: gumbel}
  ease: {model: ease}
  ease-balanced:              # on validation events, the most accurate settings with coverage over .9 and EoE under .07
    model: {name: ease, l2: 600}
    ranker: {name: balanced, accuracy_budget: 0.05}
  next-item: {model: next-item}
  next-item-balanced: {model: next-item, ranker: balanced}
  sasrec: {model: sasrec}     # its fit takes most of the run's time
  sasrec-balanced: {model: sasrec, ranker: balanced}

world:
  repeats: false

offline:
  k: 10
  exclude: [train]            # a user's validation item may take a slot
