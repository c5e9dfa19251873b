# @package _global_
defaults:
  - /model: resnet50
  - /augment: auto
  - /augment@pretrain.augment: auto
  - _self_

data:
  image_size: ${or:${model.image_size},224}
  crop_fraction: 0.875

steps: ${if:${model.frozen},2000,20000}
validations: 20
