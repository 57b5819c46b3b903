# A few steps that stop at the operation that makes a NaN.
defaults:
  - default
  - _self_
max_steps: 5
precision: 32-true
log_every_n_steps: 1
detect_anomaly: true
