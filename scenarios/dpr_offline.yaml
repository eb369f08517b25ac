# The study of Zhu, Wang and Caverlee on any given split.
# The paper is "Measuring and Mitigating Item Under-Recommendation Bias in Personalized Ranking Systems".
#   python -m simrec run scenarios/dpr_offline.yaml --data FOLDER
# FOLDER holds train.csv, valid.csv and test.csv, and items.csv with a `group` column; `|` separates several groups.
seed: 1

data:
  source: your-split
  order: rows                 # events with the same time keep the file's order
  groups: {column: group}

policies:
  bpr: {model: bpr}
  dpr-rsp: {model: dpr-rsp}   # aims at equal probabilities of being listed for all groups
  dpr-reo: {model: dpr-reo}   # aims at equal probabilities of reaching the people who like an item
  dpr-rsp-auto:               # the fairest model that keeps 95% of the F1 on validation events
    model: {name: dpr-rsp, alpha: auto}
  dpr-reo-auto:
    model: {name: dpr-reo, alpha: auto}
  fatr: {model: fatr}         # the paper's three baselines
  reg-rsp: {model: reg-rsp}
  reg-reo: {model: reg-reo}

world:
  repeats: false              # as in the paper, whatever the log

offline:
  k: [1, 5, 10, 15]
  exclude: [train]            # as in the paper: a user's validation items may take slots
  replicates: 3
