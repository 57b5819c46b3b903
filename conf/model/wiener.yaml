_target_: torchse.enhancers.statistical.wiener.Wiener
