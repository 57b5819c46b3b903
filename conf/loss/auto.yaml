# The loss that the model is made for. `--cfg job` shows it, and loss.NAME=VALUE changes it.
