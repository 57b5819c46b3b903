_target_: torchse.enhancers.nmf.subband_paper.PaperDWPTNMF
