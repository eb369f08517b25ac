# Sequential and graph models on all of MovieLens 1M.
# As in the papers on SASRec, each user's last rating is held out, and every item that they have not rated is ranked.
seed: 1

data:
  source: ml-1m               # Harper and Konstan; downloaded once, or read from $SIMREC_DATA
  order: rows                 # events with the same time keep the file's order; `random` shuffles them

policies:
  mostpop: {model: mostpop}
  ease: {model: ease}
  lightgcn: {model: lightgcn}
  next-item: {model: next-item}
  sasrec: {model: sasrec}

offline:
  k: 10
  split: leave_one_out
