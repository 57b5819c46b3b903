_target_: torchse.training.losses.SpeechLoss
waveform: ${oc.select:model.waveform_weight,0.01}
perceptual: ${oc.select:model.perceptual_weight,0.15}
