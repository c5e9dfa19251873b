# @package _global_
defaults: [_uda, _self_]

model:
  feature_layer: 6
method:
  _target_: shiftlab.methods.uda.dc.DC
  critic: ${critic}
  domain_weight: 1.0
  confusion_weight: 0.1
search:
  dc:
    method:
      domain_weight: {low: 0.0, high: 1.0}
      confusion_weight: {low: 0.0, high: 1.0}
