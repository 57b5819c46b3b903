# a plain network that estimates a mask
_target_: torchse.enhancers.dnn_irm.model.DNNIRM
