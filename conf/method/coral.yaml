# @package _global_
defaults: [_uda, _self_]

method:
  _target_: shiftlab.methods.uda.coral.CORAL
  coral_weight: 0.01 # The term on the logits starts large.
search:
  coral:
    method:
      coral_weight: {low: 0.0, high: 1.0}
