# @package _global_
defaults: [dann, _self_]

model:
  feature_layer: 8
