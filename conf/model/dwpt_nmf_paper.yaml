# dwpt_nmf as published, to be trained first
_target_: torchse.enhancers.nmf.subband_paper.PaperDWPTNMF
