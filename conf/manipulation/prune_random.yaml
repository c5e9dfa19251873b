# @package _global_
defaults:
  - override /prune: random
