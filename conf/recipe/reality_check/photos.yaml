# @package _global_
defaults:
  - /model: resnet50
  - /augment: auto
  - /augment@pretrain.augment: auto
  - _self_

data:
  image_size: ${or:${model.image_size},224}
  crop_fraction: 0.875
  batch_size: 64

steps: ${if:${model.frozen},600,2000}
default_lr:
  adam: ${if:${model.frozen},1e-3,1e-4}
  sgd: ${if:${model.frozen},1e-2,1e-3}
pretrain:
  steps: 1000
  frozen: ${model.pretrained} # as in the paper, only the source-only model's classifier trains
  default_lr: {adam: 1e-3, sgd: 1e-2}
