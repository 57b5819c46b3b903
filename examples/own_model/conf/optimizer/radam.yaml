_target_: torch.optim.RAdam
lr: 0.01
betas: [0.8, 0.9]
