# dnn_irm as published, to be trained first
_target_: torchse.enhancers.dnn_irm.model.DNNIRM
front_end: filters
hidden: 1024
arma_order: 2
recipe: mixtures
batch_size: 1024
learning_rate: 0.0015
