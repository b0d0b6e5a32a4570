description: How many tasks does a lower threshold add, and for how many more candidates?

# A model that classifies would overrule the threshold.
settings:
  model.classify: none

# Scores are log odds. One word such as "faster" in a title adds about 2.5.
variants:
  default: {}
  lower:
    classify.threshold: -0.5
  higher:
    classify.threshold: 2
