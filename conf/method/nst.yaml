# @package _global_
defaults:
  - kd
  - _self_
  - override /cmnist_model: small # An MLP has no spatial maps.

method:
  _target_: shiftlab.methods.kd.nst.NST
  nst_weight: 50.0
  hint_layer: last
search:
  nst:
    method:
      nst_weight: {low: 0.5, high: 500.0, log: true}
