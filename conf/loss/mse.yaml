_target_: torch.nn.MSELoss
