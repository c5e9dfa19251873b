# @package _global_
# For `shiftlab search`: every adaptation method on the digits, with its defaults and three random
# settings. It records the validators that the adaptation paper compares, and `neighbours`.
defaults:
  - /validator@recorded.neighbours: neighbours
  - /validator@recorded.dev: dev
  - /validator@recorded.snd: snd
  - /validator@recorded.neg_snd: neg_snd
  - _self_
  - override /data: digits

search:
  methods: all
  trials: 4
