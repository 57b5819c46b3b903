_target_: torchse.enhancers.nmf.dtcwt.DTCWTNMF
