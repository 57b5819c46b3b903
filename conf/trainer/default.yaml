# Arguments of Lightning's Trainer. It also takes callbacks, max_time, deterministic, benchmark,
# detect_anomaly, profiler and sync_batchnorm.
max_steps: null # batches; null follows model.steps, or is 1000
val_check_interval: null # batches; null is a fifth of the run, and from 50 to 1000
precision: null # null is bf16-mixed for the bundled networks where it is fast and safe, else 32-true
gradient_clip_val: 3.0 # of the gradient's norm; 0 is no limit
accumulate_grad_batches: 1
log_every_n_steps: 10
