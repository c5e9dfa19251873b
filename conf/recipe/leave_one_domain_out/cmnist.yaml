# @package _global_
defaults:
  - /model: ${cmnist_model}
  - /teacher: ${cmnist_model}_wide
  - _self_

data:
  image_size: ${or:${model.image_size},14}
  batch_size: 32

# The methods' weights were made for ResNets. Unclipped, some kill a small net's ReLUs at once.
max_gradient_norm: 5.0
steps: 1500
default_lr: {adam: 1e-3, sgd: 2e-2}
pretrain:
  max_gradient_norm: 5.0
  steps: 1500
  batch_size: 128
  default_lr: {adam: 1e-3, sgd: 2e-2}
