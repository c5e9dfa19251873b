# @package _global_
defaults: [kd, _self_]

method:
  _target_: shiftlab.methods.kd.rkd.RKD
  distance_weight: 25.0
  angle_weight: 50.0
search:
  rkd:
    method:
      distance_weight: {low: 0.25, high: 100.0, log: true}
      angle_weight: {low: 0.5, high: 200.0, log: true}
