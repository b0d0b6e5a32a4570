description: Which source of workloads finds the tasks? Without a model, the variant "written" is left out.

settings:
  model.classify: none
  model.environment: none

variants:
  all: {}
  recorded:
    source: recorded
  benchmark:
    source: benchmark
  written:
    source: written
