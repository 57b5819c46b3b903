# wiener as published
defaults:
  - logmmse_paper
  - _self_

_target_: torchse.enhancers.statistical.wiener.Wiener
most_posterior: 1.0e+6
