# @package _global_
defaults: [paper/swdl, _self_]
title: "SWDL, Figure 2: SWDL against LSTSA and unprocessed speech"
methods: [noisy, wiener_paper, logmmse_paper, swdl_paper, weighted, fixed_beta, wiener, logmmse, swdl]
recipes:
  # Not in the paper: eq. 9 with each bin over its noise power.
  weighted: {model: swdl_paper, learns_from: sex, true_noise: true, run: {weighted: true}}
  # Not in the paper: the β with the best PESQ in Figure 1, in place of eq. 9.
  fixed_beta: {model: swdl_paper, learns_from: sex, true_noise: true, run: {sparsity: 0.25}}
comparisons:
  swdl_paper: [noisy, logmmse_paper, wiener_paper]
  weighted: [logmmse_paper, swdl_paper]
  fixed_beta: [logmmse_paper]
  logmmse_paper: [wiener_paper]
  swdl: [noisy, logmmse, wiener]
significance: true
