_target_: torch.optim.Adam
lr: ${oc.select:model.learning_rate,0.001}
betas: [0.9, 0.98]
eps: 1.0e-12
weight_decay: 0.0
