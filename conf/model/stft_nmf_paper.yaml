_target_: torchse.enhancers.nmf.stft_paper.PaperSTFTNMF
