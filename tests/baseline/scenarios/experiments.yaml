# A/B tests, impressions and off-policy estimates, with item-to-item tastes.
data: {source: views.csv}
policies:
  ease: {model: ease, ranker: {name: gumbel, pool: 30, temperature: 0.1}}
  fm-ips: {model: {name: fm, dim: 8, epochs: 3, inverse_propensity: true}, ranker: {name: epsilon, epsilon: 0.3}}
  random: {model: random}
offline: {k: 5}
world: {time: frozen, choice: clicks, tastes: item_to_item, list_share: 0.5, repeats: false, volume: 0.2}
simulation:
  rounds: 3
  replicates: 2
  impressions: true
  estimate: [ease, fm-ips, random]
  tests:
    apart: {control: ease, treatment: fm-ips, logs: separate, catalogue: separate, assign: clusters}
  arms: {stay: ease, test: {1: ease, 2: apart}}
  sensitivity: {}
