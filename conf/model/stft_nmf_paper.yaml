# stft_nmf as published, to be trained first
_target_: torchse.enhancers.nmf.stft_paper.PaperSTFTNMF
