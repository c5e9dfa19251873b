# @package _global_
defaults: [_uda, _self_]

method:
  _target_: shiftlab.methods.uda.fixmatch.FixMatch
  pseudo_weight: 1.0
  threshold: 0.95
  strong_augment:
    _target_: torchvision.transforms.v2.RandAugment
    num_ops: 2
    magnitude: 10
search:
  fixmatch:
    method:
      pseudo_weight: {low: 0.0, high: 2.0}
      threshold: {low: 0.5, high: 1.0}
