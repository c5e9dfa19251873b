# @package _global_
defaults:
  - /model: ${cmnist_model}
  - /augment: identity
  - /augment@pretrain.augment: identity
  - _self_

data:
  image_size: ${or:${model.image_size},14}
critic:
  width: 128

steps: 2000
