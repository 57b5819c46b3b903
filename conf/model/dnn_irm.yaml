_target_: torchse.enhancers.dnn_irm.model.DNNIRM
