# NMF on a spectrogram
_target_: torchse.enhancers.nmf.stft.STFTNMF
