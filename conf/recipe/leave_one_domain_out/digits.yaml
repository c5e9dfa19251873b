# @package _global_
defaults:
  - /model: small
  - /teacher: small_wide
  - _self_

data:
  image_size: ${or:${model.image_size},16}
  batch_size: 32

steps: 1500
default_lr: {adam: 3e-3, sgd: 2e-2}
pretrain:
  steps: 1500
  default_lr: {adam: 3e-3, sgd: 2e-2}
