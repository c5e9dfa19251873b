# @package _global_
defaults: [_uda, _self_]

model:
  feature_layer: 6 # At 0, these weights end below source-only on digits.
method:
  _target_: shiftlab.methods.uda.dann.DANN
  critic: ${critic}
  domain_weight: 1.0
  grl_weight: 1.0
search:
  dann:
    method:
      domain_weight: {low: 0.0, high: 1.0}
      grl_weight: {low: 0.1, high: 10.0, log: true}
