# @package _global_
defaults:
  - override /prune: grand
