# @package _global_
defaults: [_uda, _self_]

method:
  _target_: shiftlab.methods.uda.minent.MinEnt
  entropy_weight: 0.1
search:
  minent:
    method:
      entropy_weight: {low: 0.0, high: 1.0}
