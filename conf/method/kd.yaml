# @package _global_
defaults: [_kd, _self_]

method:
  _target_: shiftlab.methods.kd.kd.KD
  label_weight: 0.6
  kd_weight: 0.4
  temperature: 4.0
search:
  kd:
    method:
      kd_weight: {low: 0.0, high: 1.0}
      temperature: {low: 1.0, high: 8.0}
