# a dictionary of speech, which learns each recording's noise
_target_: torchse.enhancers.swdl.tuned.SWDL
