# @package _global_
defaults:
  - kd
  - _self_
  - override /protocol: unlabeled_target
  - override /validator: teacher_agreement

distils_on_target: true
method:
  _target_: shiftlab.methods.kd.target_kd.TargetKD
  target_weight: 1.0
search:
  target_kd:
    method:
      target_weight: {low: 0.1, high: 2.0}
