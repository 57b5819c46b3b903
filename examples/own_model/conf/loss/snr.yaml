_target_: masker.negative_snr
most: 30
