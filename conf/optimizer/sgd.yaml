_target_: torch.optim.SGD
lr: ${oc.select:model.learning_rate,0.001}
momentum: 0.9
