# @package _global_
defaults:
  - override /augment: imagenet
