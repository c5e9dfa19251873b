# @package _global_
defaults: [_uda, _self_]

model:
  feature_layer: 6
method:
  _target_: shiftlab.methods.uda.symnets.SymNets
  domain_weight: 0.1
  category_weight: 1.0
  confusion_weight: 0.1
  entropy_weight: 0.1
search:
  label: null
  symnets:
    method:
      domain_weight: {low: 0.0, high: 1.0}
      category_weight: {low: 0.0, high: 1.0}
      confusion_weight: {low: 0.0, high: 1.0}
      entropy_weight: {low: 0.0, high: 1.0}
