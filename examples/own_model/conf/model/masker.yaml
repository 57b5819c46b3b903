_target_: masker.Masker
hidden: 64
