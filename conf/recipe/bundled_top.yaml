# @package _global_
# After `bundled_default`: the bands above 8 kHz alone, on full-band speech and noise.
model:
  sample_rate: 48000
  top_only: true
  steps: 400
  batch_size: 8
  clip_seconds: 3
  learning_rate: 0.01
  recorded_noise: 0.6
  waveform_weight: 0.03
validation:
  monitor: loss
trainer:
  val_check_interval: 400
