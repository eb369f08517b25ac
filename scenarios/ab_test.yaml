# Would an A/B test have told the truth about a roll-out?
#
# A service runs a factorization machine (FM), and tries stochastic lists on half of its audience. If both halves
# train on one log, the control group's model also learns from what the treatment explores. The log is SYNTHETIC.
seed: 1
data:
  source: psm-like
policies:
  mostpop: {model: mostpop}
  fm: {model: &fm {name: fm, dim: 32}}
  fm-gumbel: {model: *fm, ranker: {name: gumbel, temperature: 1}}
world:
  choice: clicks              # each slot is seen and taken on its own, as the estimates below assume
  list_share: 0.5             # a service whose list matters; a guess
simulation:
  rounds: 16
  replicates: 6
  tests:
    shared-log: {control: fm, treatment: fm-gumbel}
    separate-logs: {control: fm, treatment: fm-gumbel, logs: separate}
  arms:                       # a test is judged against the arms in which everyone gets one of its policies
    stay: fm
    roll-out: {1: fm, 2: fm-gumbel}
    test-shared: {1: fm, 2: shared-log}
    test-separate: {1: fm, 2: separate-logs}
  estimate: [fm, fm-gumbel]   # estimate these policies from each arm's own log, without a test
  sensitivity: {}
