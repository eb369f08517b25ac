# Do recommenders that learn from their own output make like users consume alike? The world is synthetic.
# homogenisation.py holds the plug-ins, and runs this to print the study's measure.
seed: 1
world:
  audience: homogenisation.World
  choice: homogenisation.BestUnconsumed
  repeats: true               # a consumed item keeps its place in the list; the choice rule passes it over
policies:
  repeated-ideal:
    model: {name: homogenisation.Algorithm, kind: ideal, start_up: 10}
    ranker: &repeated {name: homogenisation.Interleaved, start_up: 10}
  repeated-popularity:
    model: {name: homogenisation.Algorithm, kind: popularity, start_up: 10}
    ranker: *repeated
  repeated-content:
    model: {name: homogenisation.Algorithm, kind: content, start_up: 10}
    ranker: *repeated
  repeated-social:
    model: {name: homogenisation.Algorithm, kind: social, start_up: 10}
    ranker: *repeated
  repeated-mf:
    model: {name: homogenisation.Algorithm, kind: mf, start_up: 10}
    ranker: *repeated
  repeated-random:
    model: {name: homogenisation.Algorithm, kind: random, start_up: 10}
    ranker: *repeated
  single-ideal:
    model: {name: homogenisation.Algorithm, kind: ideal, start_up: 50, once: true}
    ranker: &single {name: homogenisation.Interleaved, start_up: 50, once: true, top: 51}
  single-popularity:
    model: {name: homogenisation.Algorithm, kind: popularity, start_up: 50, once: true}
    ranker: *single
  single-content:
    model: {name: homogenisation.Algorithm, kind: content, start_up: 50, once: true}
    ranker: *single
  single-social:
    model: {name: homogenisation.Algorithm, kind: social, start_up: 50, once: true}
    ranker: *single
  single-mf:
    model: {name: homogenisation.Algorithm, kind: mf, start_up: 50, once: true}
    ranker: *single
  single-random:
    model: {name: homogenisation.Algorithm, kind: random, start_up: 50, once: true}
    ranker: *single
simulation:
  rounds: 100
  replicates: 25              # worlds
  k: 1000
  arms:                       # start-up does not depend on the algorithm, so the arms share it
    repeated-ideal: repeated-ideal
    repeated-popularity: {1: repeated-ideal, 11: repeated-popularity}
    repeated-content: {1: repeated-ideal, 11: repeated-content}
    repeated-social: {1: repeated-ideal, 11: repeated-social}
    repeated-mf: {1: repeated-ideal, 11: repeated-mf}
    repeated-random: {1: repeated-ideal, 11: repeated-random}
    single-ideal: single-ideal
    single-popularity: {1: single-ideal, 51: single-popularity}
    single-content: {1: single-ideal, 51: single-content}
    single-social: {1: single-ideal, 51: single-social}
    single-mf: {1: single-ideal, 51: single-mf}
    single-random: {1: single-ideal, 51: single-random}
