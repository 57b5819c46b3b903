# a classic filter for steady noise, and the fastest
_target_: torchse.enhancers.statistical.wiener.Wiener
