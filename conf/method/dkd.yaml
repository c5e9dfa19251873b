# @package _global_
defaults: [_kd, _self_]

method:
  _target_: shiftlab.methods.kd.dkd.DKD
  label_weight: 1.0
  target_weight: 1.0
  others_weight: 8.0
  temperature: 4.0
  ramp: 0.0833 # the share of training over which the two weights rise
search:
  dkd:
    method:
      target_weight: {low: 0.1, high: 4.0, log: true}
      others_weight: {low: 0.25, high: 10.0, log: true}
      temperature: {low: 1.0, high: 8.0}
