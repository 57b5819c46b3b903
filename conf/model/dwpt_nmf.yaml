# NMF on wavelet packets
_target_: torchse.enhancers.nmf.dwpt.DWPTNMF
