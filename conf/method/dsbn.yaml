# @package _global_
defaults:
  - dann
  - _self_
  - override /digits_model: small_bn
  - override /mnistm_model: small_bn
  - override /cmnist_model: small_bn

method:
  _target_: shiftlab.methods.uda.dsbn.DSBN
  first_stage: 0.5 # share of the steps
