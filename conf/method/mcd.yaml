# @package _global_
defaults: [_uda, _self_]

method:
  _target_: shiftlab.methods.uda.mcd.MCD
  discrepancy_weight: 1.0
  trunk_steps: 4
search:
  mcd:
    method:
      discrepancy_weight: {low: 0.0, high: 1.0}
      trunk_steps: {low: 1, high: 10}
