# @package _global_
defaults:
  - /model: small
  - /teacher: lenet
  - _self_

data:
  image_size: ${or:${model.image_size},32}
  batch_size: 32

# The methods' weights were made for ResNets. Unclipped, some kill a small net's ReLUs at once.
max_gradient_norm: 5.0
steps: 3000
default_lr: {adam: 1e-3, sgd: 1e-2}
pretrain:
  max_gradient_norm: 5.0
  steps: 5000
  default_lr: {adam: 1e-3, sgd: 1e-2}
