# @package _global_
defaults: [kd, _self_]

method:
  _target_: shiftlab.methods.kd.logit_std.LogitStd
  label_weight: 0.1
  kd_weight: 9.0
  temperature: 2.0
search:
  kd:
    method:
      kd_weight: {low: 1.0, high: 18.0}
