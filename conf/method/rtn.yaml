# @package _global_
defaults: [mmd, _self_]

method:
  _target_: shiftlab.methods.uda.rtn.RTN
  entropy_weight: 0.1
search:
  rtn:
    method:
      entropy_weight: {low: 0.0, high: 1.0}
