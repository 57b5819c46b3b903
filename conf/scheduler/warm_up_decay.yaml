# Shares of the run. The learning rate is flat in between.
_target_: torchse.training.schedules.warm_up_and_decay
warm_up: 0.03
decay: 0.7
shape: linear # or cosine
