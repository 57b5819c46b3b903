_target_: torchse.enhancers.band_lstm.model.BandLSTM
