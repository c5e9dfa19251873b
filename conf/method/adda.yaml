# @package _global_
defaults: [_adaptation, _self_]

pretrain:
  role: start # under every protocol: the method is defined on a source-only model
model:
  feature_layer: 6
lr_scale: 0.01 # Nothing ties the trunk to the labels, and at ten times this it collapses.
method:
  _target_: shiftlab.methods.uda.adda.ADDA
  critic: ${critic}
  domain_weight: 1.0
  confusion_weight: 1.0
  threshold: 0.6 # the critic's accuracy above which the trunk moves
search:
  adda:
    method:
      domain_weight: {low: 0.0, high: 1.0}
      confusion_weight: {low: 0.0, high: 1.0}
      threshold: {low: 0.0, high: 1.0}
