# What all experiments share. conf/experiment/NAME.yaml sets the rest, at the paper's size.
defaults:
  - _self_
  - experiment: ???
  - experiment/size: paper
  - override hydra/job_logging: none

data:
  speech: null # the corpus that is tested on; each folder in it is a speaker
  train: null # other speakers to learn from
  noise: null # a folder that holds a file or a subfolder for each noise
  sexes: null # a table with the columns speaker and sex; TIMIT's folder names need none
  talkers: null # speech to make babble and speech-shaped noise from, if not the training speech

# sentences: one speaker, whose sentences are divided.
# corpora: test sentences from data.speech, training speech from data.train.
# speakers: each speaker gives one test segment, and speech of their own to learn from.
split: ???
train:
  sentences: 300 # of split=sentences
  seconds: 3600 # of each sex, from data.train
  own_seconds: 60 # of each speaker, with split=speakers
  noises: [] # the first half of each recording is learned from, and only the second is tested on
  per_noise: false # a model for each noise, not one for all
test:
  part: test # or tuning: the part of the corpus, with split=sentences
  sentences: 100 # of split=sentences
  women: 10 # sentences with split=corpora, speakers with split=speakers
  men: 10
  seconds: .inf # longer sentences are cut; with split=speakers, shorter ones are joined
  noises: ??? # names in data.noise, or white, speech_shaped and babble, which are made
  per_noise: null # each noise gets only this many of the sentences
noise_seconds: 30
snrs: ???
sample_rate: ???

methods: ??? # noisy, names of recipes, presets and model files
model_class: null # package.Class, for the files among them that hold a model of your own
recipes: {} # see torchse.experiments.config.Recipe
settings: {} # of presets, for every method that is made from them
metrics: ???

title: ???
figure: by_snr # or by_noise, sparsity, spectrograms
comparisons: {} # method: the methods that it is set against
significance: false # ANOVA, Tukey's HSD and Lilliefors' test
published: {} # metric: method: the paper's values at published_snrs
published_snrs: []

seed: 0
device: null
batch_size: 48
output: runs
cells: ${output}/cells # finished scores and trained models, shared by all runs

hydra:
  run:
    dir: ${output}/${hydra.runtime.choices.experiment}/${now:%Y-%m-%d_%H-%M-%S.%f}
  sweep:
    dir: ${output}/sweep/${now:%Y-%m-%d_%H-%M-%S.%f}
