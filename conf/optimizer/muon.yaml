_target_: torchse.training.optimizers.MuonAdamW
lr: ${oc.select:model.learning_rate,0.001}
momentum: 0.95
weight_decay: 0.05
betas: [0.9, 0.98]
