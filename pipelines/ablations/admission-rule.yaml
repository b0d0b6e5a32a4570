description: On the same workloads, how many tasks does each benchmark's rule admit, and how many of those hold?

# Hardening drops tasks for reasons that are no part of a rule.
settings:
  harden.attacks: []
  harden.probes: false

# The last three are the measure sections of the presets. docs/comparison.md says where they depart from the originals.
variants:
  perfmine:
    measure.rule: perfmine
  gso:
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
  formulacode:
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
      target_rciw: 0
      min_rounds: 7
      max_rounds: 40
      max_seconds: 20
      sandboxes: 1
  swe-pro:
    measure:
      rule: swe-pro
      metrics: [time, peak_memory, twmu]
      order: blocks
      test_scope: covering
      gate:
        min_ratio: 1.052632
        min_snr: 2
      screen_rounds: 0
      target_rciw: 0.1
      min_rounds: 15
      max_rounds: 45
      max_seconds: 30
      sandboxes: 3
