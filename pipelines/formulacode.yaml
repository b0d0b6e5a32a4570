# FormulaCode's admission rule and sampling. docs/comparison.md says where it departs from the original.
series:
  find: false

workloads:
  companions: false
  memory: false

measure:
  rule: formulacode
  metrics: [time]
  order: blocks
  test_scope: covering
  gate:
    alpha: 0.002
    min_ratio: 1
    min_snr: 0
  screen_rounds: 0
  # Only the count and the clock end a block.
  target_rciw: 0
  min_rounds: 7
  max_rounds: 40
  max_seconds: 20
  sandboxes: 1

harden:
  attacks: []
  probes: false
