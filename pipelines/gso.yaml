# GSO's admission rule and sampling. docs/comparison.md says where it departs from the original.
series:
  find: false

workloads:
  companions: false
  memory: false
  neighbours: 0
  author:
    max_steps: 0

measure:
  rule: gso
  metrics: [time]
  order: blocks
  test_scope: covering
  gate:
    min_ratio: 1.2
  screen_rounds: 0
  min_rounds: 5
  max_rounds: 5
  sandboxes: 1

harden:
  attacks: []
  probes: false
