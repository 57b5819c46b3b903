_target_: torchse.enhancers.swdl.paper.PaperSWDL
