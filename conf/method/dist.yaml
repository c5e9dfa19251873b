# @package _global_
defaults: [_kd, _self_]

method:
  _target_: shiftlab.methods.kd.dist.DIST
  label_weight: 1.0
  inter_weight: 2.0
  intra_weight: 2.0
  temperature: 1.0
search:
  dist:
    method:
      inter_weight: {low: 0.0, high: 4.0}
      intra_weight: {low: 0.0, high: 4.0}
      temperature: {low: 1.0, high: 4.0}
