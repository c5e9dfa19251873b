# @package _global_
defaults:
  - /recipe/leave_one_domain_out/photos
  - /augment: whole_image
  - _self_

steps: 1000
default_lr: {adam: 3e-4}
