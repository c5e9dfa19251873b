# @package _global_
defaults: [_uda, _self_]

model:
  feature_layer: 6
method:
  _target_: shiftlab.methods.uda.vada.VADA
  critic: ${critic}
  domain_weight: 1.0
  confusion_weight: 1.0
  src_vat_weight: 0.1
  target_vat_weight: 0.1
  xi: 0.01
  epsilon: 2.0
search:
  label: null
  vada:
    method:
      domain_weight: {low: 0.0, high: 1.0}
      confusion_weight: {low: 0.0, high: 1.0}
      src_vat_weight: {low: 0.0, high: 1.0}
      target_vat_weight: {low: 0.0, high: 1.0}
