# a small neural network: the best choice for most recordings
_target_: torchse.enhancers.band_lstm.model.BandLSTM
