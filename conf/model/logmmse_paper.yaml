# logmmse as published
_target_: torchse.enhancers.statistical.logmmse.LogMMSE
sample_rate: 8000
max_attenuation: .inf
frame_seconds: 0.03
window: hamming
oversampling: 2
lookahead: false
alpha: 0.98
least_prior: 0.0031623 # -25 dB
most_posterior: 40
most_gain: .inf
low_cut: 0
any_rate: false
