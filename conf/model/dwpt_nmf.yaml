_target_: torchse.enhancers.nmf.dwpt.DWPTNMF
