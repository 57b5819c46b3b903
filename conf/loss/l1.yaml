_target_: torch.nn.L1Loss
