# NMF on dual-tree wavelets
_target_: torchse.enhancers.nmf.dtcwt.DTCWTNMF
