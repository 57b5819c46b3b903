_target_: torchse.enhancers.nmf.stft.STFTNMF
