# a classic filter for steady noise, with less warble
_target_: torchse.enhancers.statistical.logmmse.LogMMSE
