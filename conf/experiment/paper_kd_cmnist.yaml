# @package _global_
defaults:
  - _paper_kd
  - _self_
  - override /method: kd
  - override /data: cmnist
  - override /model: resnet18_digits
  - override /teacher: resnet50_digits
