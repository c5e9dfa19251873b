# @package _global_
defaults: [_uda, _self_]

method:
  _target_: shiftlab.methods.uda.mmd.MMD
  mmd_weight: 1.0
  exponent: 2
search:
  mmd:
    method:
      mmd_weight: {low: 0.0, high: 1.0}
      exponent: {low: 1, high: 8}
