_target_: torch.optim.AdamW
lr: ${oc.select:model.learning_rate,0.001}
betas: [0.9, 0.98]
weight_decay: 0.01
