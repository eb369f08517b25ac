# Does the closed loop cause popularity bias, or only speed it up? The world is synthetic, and made from ML-1M.
# popularity_bias.py holds the plug-ins, and runs this to print the study's measure.
# Half of the agents are twins with random lists. That measure leaves them out, and report.html does not.
seed: 1
world:
  audience: {name: popularity_bias.World, visits_a_round: 1000}   # the study refits after every 50
  choice: clicks
policies:
  basic: {model: {name: popularity_bias.Factors, corrects_position: false}}
  position-corrected: {model: popularity_bias.Factors}
  no-closed-loop: {model: {name: popularity_bias.Factors, closed_loop: false}}
  dynamic-scaling: {model: {name: popularity_bias.Factors, scaling: dynamic}}
  static-scaling: {model: {name: popularity_bias.Factors, scaling: static}}
  false-positive-correction: {model: {name: popularity_bias.Factors, corrects_false_positives: true}}
simulation:
  rounds: 41                  # a random list for everyone, and then 40,000 visits
  replicates: 2
  k: 20
  impressions: true
  arms:
    basic: basic
    position-corrected: {1: basic, 2: position-corrected}
    no-closed-loop: {1: basic, 2: no-closed-loop}
    dynamic-scaling: {1: basic, 2: dynamic-scaling}
    static-scaling: {1: basic, 2: static-scaling}
    false-positive-correction: {1: basic, 2: false-positive-correction}
