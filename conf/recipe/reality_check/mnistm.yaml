# @package _global_
defaults:
  - /model: ${mnistm_model}
  - /augment: identity
  - /augment@pretrain.augment: identity
  - _self_

data:
  image_size: ${or:${model.image_size},32}
  batch_size: 64

steps: 3000
default_lr: {adam: 1e-4, sgd: 1e-3}
pretrain:
  steps: 5000
  default_lr: {adam: 1e-3, sgd: 1e-2}
