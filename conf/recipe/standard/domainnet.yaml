# @package _global_
defaults:
  - /model: resnet101
  - /augment: auto
  - /augment@pretrain.augment: auto
  - _self_

protocol:
  classifier: wide_bottleneck
  pace: 75
data:
  image_size: ${or:${model.image_size},224}
  crop_fraction: 0.875

steps: 75000
validations: 30
