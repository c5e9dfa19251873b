# @package _global_
defaults: [kd, _self_]

method:
  _target_: shiftlab.methods.kd.crd.CRD
  crd_weight: 0.8
  embedding: 128
  negatives: 4096
  contrast_temperature: 0.07
  momentum: 0.5 # of the memory
search:
  crd:
    method:
      crd_weight: {low: 0.01, high: 4.0, log: true}
      contrast_temperature: {low: 0.05, high: 0.3, log: true}
