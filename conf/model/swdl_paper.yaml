# swdl as published
_target_: torchse.enhancers.swdl.paper.PaperSWDL
