# @package _global_
defaults:
  - /recipe/leave_one_domain_out/own
  - /augment: mild
  - _self_

# A pretrained student learns sooner if its first layers stay, and its new head moves faster.
model:
  frozen_share: ${if:${.pretrained},0.1,0.0}
protocol:
  pretrained_trunk_lr_scale: 0.15
steps: ${if:${model.pretrained},600,1000}
validations: 3
default_lr:
  adam: ${if:${model.pretrained},3e-3,3e-4}
  sgd: ${if:${model.pretrained},1e-2,2e-3}
