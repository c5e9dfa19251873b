# @package _global_
# For `shiftlab search`: every adaptation method that can train on a frozen ResNet-50, once and
# with its defaults. Unlike a plain run, a search is also reported at the oracle's checkpoint.
defaults:
  - override /data: office31

model:
  frozen: true
search:
  methods: all
  trials: 1
