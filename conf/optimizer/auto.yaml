# The optimizer that the model is made for. `--cfg job` shows it, and optimizer.NAME=VALUE changes it.
