# How far do A/B tests mislead when both groups learn from one log? The world is synthetic.
# symbiosis.py holds the plug-ins, and runs this to print the study's measure.
seed: 1
world:
  audience: symbiosis.World
  choice: symbiosis.AboveReserve
policies:
  ideal: {model: {name: symbiosis.Algorithm, kind: ideal}, ranker: symbiosis.Alternating}
  item-cf: {model: {name: symbiosis.Algorithm, kind: item-cf}, ranker: symbiosis.Alternating}
  user-cf: {model: {name: symbiosis.Algorithm, kind: user-cf}, ranker: symbiosis.Alternating}
  random: {model: {name: symbiosis.Algorithm, kind: random}, ranker: symbiosis.Alternating}
simulation:
  rounds: 100
  replicates: 30              # worlds
  k: 40                       # further down, an item would hardly ever pass a user's reserve
  tests:
    item-cf - ideal shared: {treatment: item-cf, control: ideal}
    item-cf - ideal diverted: {treatment: item-cf, control: ideal, logs: separate}
    item-cf - ideal co-diverted: {treatment: item-cf, control: ideal, logs: separate, catalogue: separate}
    item-cf - ideal cluster: {treatment: item-cf, control: ideal, assign: clusters}
    item-cf - user-cf shared: {treatment: item-cf, control: user-cf}
    item-cf - user-cf diverted: {treatment: item-cf, control: user-cf, logs: separate}
    item-cf - user-cf co-diverted: {treatment: item-cf, control: user-cf, logs: separate, catalogue: separate}
    item-cf - user-cf cluster: {treatment: item-cf, control: user-cf, assign: clusters}
    user-cf - ideal shared: {treatment: user-cf, control: ideal}
    user-cf - ideal diverted: {treatment: user-cf, control: ideal, logs: separate}
    user-cf - ideal co-diverted: {treatment: user-cf, control: ideal, logs: separate, catalogue: separate}
    user-cf - ideal cluster: {treatment: user-cf, control: ideal, assign: clusters}
  arms:
    ideal: ideal
    item-cf: item-cf
    user-cf: user-cf
    random: random
    item-cf - ideal shared: item-cf - ideal shared
    item-cf - ideal diverted: item-cf - ideal diverted
    item-cf - ideal co-diverted: item-cf - ideal co-diverted
    item-cf - ideal cluster: item-cf - ideal cluster
    item-cf - user-cf shared: item-cf - user-cf shared
    item-cf - user-cf diverted: item-cf - user-cf diverted
    item-cf - user-cf co-diverted: item-cf - user-cf co-diverted
    item-cf - user-cf cluster: item-cf - user-cf cluster
    user-cf - ideal shared: user-cf - ideal shared
    user-cf - ideal diverted: user-cf - ideal diverted
    user-cf - ideal co-diverted: user-cf - ideal co-diverted
    user-cf - ideal cluster: user-cf - ideal cluster
