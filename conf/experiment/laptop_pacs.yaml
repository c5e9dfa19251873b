# @package _global_
# The distillation paper's experiment on PACS, with small images and a thirtieth of the steps.
defaults:
  - override /method: kd
  - override /data: pacs

data:
  image_size: 96
steps: 300
validations: 5
pretrain:
  steps: 400
  validations: 5
