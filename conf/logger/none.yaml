# No logger. The run's loss.csv and history.csv are still written.
