# @package _global_
defaults:
  - kd
  - _self_
  - override /cmnist_model: small # An MLP has no spatial maps.

method:
  _target_: shiftlab.methods.kd.at.AT
  at_weight: 1000.0
search:
  at:
    method:
      at_weight: {low: 10.0, high: 10000.0, log: true}
