# @package _global_
defaults: [_adaptation, _self_]

pretrain:
  role: start # under every protocol: the method is defined on a source-only model
method:
  _target_: shiftlab.methods.uda.label_propagation.LabelPropagation
  label_weight: 0.1
  neighbours: 10
  self_weight: 2.0 # as if an image were among its own nearest
  smoothing: 0.8 # At 0.9, rare classes beside a dominant one lose too many images.
  bold: false
search:
  layer: null # The labels decide the result, and neither of these changes them.
  optimizer: null
  label_propagation:
    method:
      smoothing: {low: 0.5, high: 0.8}
      bold: {choices: [false, true]}
