description: Does growing the inputs of recorded calls find gains that the tests' own inputs miss?

settings:
  source: recorded

variants:
  grown:
    workloads.grow: true
  as-recorded:
    workloads.grow: false
