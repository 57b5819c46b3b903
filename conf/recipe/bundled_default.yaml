# @package _global_
# The long run of the bundled `default`, at 16 kHz. The model's own defaults are for adapting it.
model:
  steps: 100000
  batch_size: 10
  clip_seconds: 5
  learning_rate: 0.0015
  recorded_noise: 0.6
  strength: 1
scheduler:
  warm_up: 0.001
  decay: 0.3
average: 0.999
validation:
  mixtures: 60
  monitor: loss
trainer:
  val_check_interval: 500
