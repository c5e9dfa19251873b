# @package _global_
defaults: [dann, mcc, _with_dann, _self_]

method:
  _target_: shiftlab.methods.uda.mcc.MCCDANN
