_target_: torchse.enhancers.swdl.tuned.SWDL
