# @package _global_
defaults: [_uda, _self_]

model:
  feature_layer: 6
method:
  _target_: shiftlab.methods.uda.mdd.MDD
  mdd_weight: 1.0
  margin: 4.0
  grl_weight: 0.1
search:
  mdd:
    method:
      mdd_weight: {low: 0.0, high: 2.0}
