# @package _global_
defaults:
  - /model: resnet18
  - /teacher: resnet50
  - _self_

data:
  image_size: ${or:${model.image_size},224}
  batch_size: 16
model:
  classifier: ${if:${.frozen},unit_linear,${protocol.classifier}}

steps: 10000
default_lr: {adam: 1e-4, sgd: 2e-3}
pretrain:
  steps: 10000
  default_lr: {adam: 1e-4, sgd: 1e-3}
