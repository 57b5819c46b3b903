# Follows the validation score. Patience counts validations.
_target_: torch.optim.lr_scheduler.ReduceLROnPlateau
mode: max
factor: 0.5
patience: 3
