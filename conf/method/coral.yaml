# @package _global_
defaults: [_uda, _self_]

method:
  _target_: shiftlab.methods.uda.coral.CORAL
  coral_weight: 1.0
search:
  coral:
    method:
      coral_weight: {low: 0.0, high: 1.0}
