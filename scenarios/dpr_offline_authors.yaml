# BPR with the training settings of Zhu, Wang and Caverlee.
# They are converted for the 152,524 training events of their Sci-Fi and Horror split:
#   python -m simrec run scenarios/dpr_offline_authors.yaml --data FOLDER
# Their DPR weights belong to another adversary loss, and have no equivalent here.
seed: 1

data:
  source: your-split
  order: rows                 # events with the same time keep the file's order
  groups: {column: group}

policies:
  bpr:
    model:
      name: bpr
      dim: 20
      negatives: 5
      learning_rate: 0.01
      batch_size: 205         # their 1,024 triples, at 5 for each event
      l2: 74.5                # their 0.1 in every batch, times an epoch's 745 batches

world:
  repeats: false              # as in the paper, whatever the log

offline:
  k: [1, 5, 10, 15]
  exclude: [train]
  replicates: 3
