description: How many tasks does a lower threshold add, and for how many more candidates?

# A model that classifies would overrule the threshold.
settings:
  model.classify: none

variants:
  default: {}
  threshold-0.3:
    classify.threshold: 0.3
  threshold-0.9:
    classify.threshold: 0.9
