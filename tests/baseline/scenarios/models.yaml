# Every built-in model and ranker, in the offline table.
data: {source: views.csv, items: items.csv, users: users.csv, groups: {column: genre}, min_watch: 30}
policies:
  random: {model: random}
  mostpop: {model: mostpop, rules: {pinned: {1: p3}, blocked: [p4], quotas: {Kids: {min: 1}}}}
  weekly: {model: {name: mostpop, window: 7d}}
  fm: {model: &fm {name: fm, dim: 8, epochs: 18}}
  fm-epsilon: {model: *fm, ranker: epsilon, fallback: mean_user}
  fm-calibrated: {model: *fm, ranker: calibrated}
  fm-features: {model: {name: fm, dim: 8, epochs: 3, item_features: genre, user_features: age}}
  fm-sr: {model: {name: fm-pr, dim: 8, epochs: 3}, ranker: {name: gumbel, pool: 20, accuracy_budget: [0.1, 0.3]}}
  ease: {model: ease, ranker: {name: plugins.Jitter, amount: 0.01}}
  next-item: {model: {name: next-item, l2: 30}}
  fading: {model: {name: mostpop, half_life: 4d}}
  bpr: {model: {name: bpr, dim: 8, epochs: 3}}
  dpr-rsp: {model: {name: dpr-rsp, dim: 8, epochs: 2, debias_epochs: 1}}
  dpr-reo: {model: {name: dpr-reo, dim: 8, epochs: 2, debias_epochs: 1}}
  reg-rsp: {model: {name: reg-rsp, dim: 8, epochs: 2, debias_epochs: 1}}
  reg-reo: {model: {name: reg-reo, dim: 8, epochs: 2, debias_epochs: 1}}
  fatr: {model: {name: fatr, dim: 8, epochs: 2}}
  own: {model: plugins.CoViews}
metrics:
  rare_share: {name: plugins.rare_share, better: higher}
offline: {k: [5, 10]}
world: {repeats: false}
