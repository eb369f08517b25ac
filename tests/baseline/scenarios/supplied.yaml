# An audience and a choice rule that are plug-ins, with an oracle.
policies:
  mostpop: {model: mostpop}
  oracle: {model: plugins.Oracle}
offline: {k: 5}
world: {audience: plugins.TwoCamps, choice: plugins.TopThree, visit_response: 0.5}
simulation:
  rounds: 3
  replicates: 2
  uncertain: {position_discount: [0.5, 2]}
  draws: 5
  tests:
    by-camp: {control: mostpop, treatment: oracle, assign: clusters}
  arms: {stay: mostpop, test: by-camp}
