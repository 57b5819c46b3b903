# @package _global_
# Not in the paper, which leaves this open: see `reading` in PaperSubbandNMF.
defaults: [paper/dtcwt_choices, _self_]
title: "DTCWT-NMF: three readings of eq. 17 to 20, under eq. 34 and 33"
snrs: [0]
metrics: [pesq_raw, stoi]
figure: by_snr
methods: [noisy, dtcwt_nmf_paper, stacked, upper, side_by_side_33, stacked_33, upper_33]
recipes:
  stacked: &reading {model: dtcwt_nmf_paper, learns_from: all, run: {reading: stacked}}
  upper: {<<: *reading, run: {reading: upper}}
  side_by_side_33: {<<: *reading, run: {equation: 33}}
  stacked_33: {<<: *reading, run: {reading: stacked, equation: 33}}
  upper_33: {<<: *reading, run: {reading: upper, equation: 33}}
comparisons:
  dtcwt_nmf_paper: [noisy, stacked, upper, side_by_side_33]
