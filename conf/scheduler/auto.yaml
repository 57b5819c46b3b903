# The scheduler that the model is made for. `--cfg job` shows it, and scheduler.NAME=VALUE changes it.
