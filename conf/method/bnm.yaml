# @package _global_
defaults: [_uda, _self_]

method:
  _target_: shiftlab.methods.uda.bnm.BNM
  bnm_weight: 1.0
search:
  bnm:
    method:
      bnm_weight: {low: 0.0, high: 1.0}
