# SWE-Pro's verdict rules and sampling. docs/comparison.md says where it departs from the original.
series:
  find: false

workloads:
  companions: false

measure:
  rule: swe-pro
  metrics: [time, peak_memory, twmu]
  order: blocks
  test_scope: covering
  gate:
    # A cost that falls by 5%.
    min_ratio: 1.052632
    min_snr: 2
  screen_rounds: 0
  target_rciw: 0.1
  # From 5 to 15 samples in each sandbox.
  min_rounds: 15
  max_rounds: 45
  max_seconds: 30
  sandboxes: 3

harden:
  attacks: []
  probes: false
