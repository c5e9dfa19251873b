# @package _global_
defaults:
  - override /prune: el2n
