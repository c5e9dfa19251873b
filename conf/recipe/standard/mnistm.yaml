# @package _global_
defaults:
  - /model: ${mnistm_model}
  - /augment: identity
  - /augment@pretrain.augment: identity
  - _self_

data:
  image_size: ${or:${model.image_size},32}

steps: 20000
