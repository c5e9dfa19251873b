# @package _global_
defaults:
  - /model: ${cmnist_model}
  - /teacher: ${cmnist_model}_wide
  - _self_

data:
  image_size: ${or:${model.image_size},14}
  batch_size: 128

steps: 1500
default_lr: {adam: 1e-3, sgd: 2e-2}
pretrain:
  steps: 1500
  batch_size: 128
  default_lr: {adam: 1e-3, sgd: 2e-2}
