_target_: torchse.enhancers.statistical.logmmse.LogMMSE
