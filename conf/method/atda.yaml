# @package _global_
defaults: [_uda, _self_]

pretrain:
  role: start # under every protocol: the method is defined on a source-only model
model:
  feature_layer: 6
method:
  _target_: shiftlab.methods.uda.atda.ATDA
  overlap_weight: 1e-4
  threshold: 0.7
  shake: 0.5 # noise that sets the second labeller apart, in its weights' standard deviations
  rounds: 5 # epochs until all of the target may be pseudo-labelled
search:
  label: null
  atda:
    method:
      overlap_weight: {low: 1e-6, high: 1.0, log: true}
      threshold: {low: 0.5, high: 1.0}
