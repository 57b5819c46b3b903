_target_: torchse.training.schedules.warm_up_and_decay
warm_up: 0.0
decay: 0.0
