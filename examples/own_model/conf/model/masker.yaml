defaults:
  - override /loss: snr
  - override /optimizer: radam

_target_: masker.Masker
hidden: 64
