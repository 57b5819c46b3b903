defaults:
  - _self_
  - loss: auto
  - optimizer: auto
  - scheduler: auto
  - trainer: default
  - logger: csv
  - model: default
  - recipe: null
  - override hydra/job_logging: none

data: # each is a file, a folder or a list of them
  speech: null # clean speech, to be mixed with
  noise: null # noise, which is made up if there is none,
  rooms: null # and with measured impulse responses
  clean: null # or a folder of clean recordings,
  noisy: null # and one of the same recordings in noise
  manifest: null # or a CSV file with the columns noisy and clean
  valid_speech: null # for validation; without such data, every tenth file is held out
  valid_noise: null
  valid_clean: null
  valid_noisy: null
  valid_manifest: null
  speakers: null # a table with the columns speaker and sex, for `sex`
  sex: null # F or M: keep only the folders of such speakers
loader:
  batch_size: null # null follows model.batch_size, or is 16
  clip_seconds: null # null follows model.clip_seconds, or is 3
  workers: null # processes that make batches; null is 0 on the CPU, and up to 4 beside a GPU
validation:
  mixtures: 12
  seconds: 4.0
  monitor: auto # picks the best state: a metric, or loss; auto is loss for your own model or loss, else pesq
  patience: null # stop after this many validations without a gain
average: null # the decay of an exponential average of the weights, which is then validated and saved
output: ???
init: auto # a model's name or file to start from, or none; auto is the preset's own weights if they fit
resume: null # the hidden folder of a stopped run, to go on from although its steps or data were others
seed: 0
device: null
overwrite: false

hydra:
  run:
    dir: runs/${now:%Y-%m-%d_%H-%M-%S.%f}
  sweep:
    dir: runs/${now:%Y-%m-%d_%H-%M-%S.%f}
