# @package _global_
defaults:
  - _paper_kd
  - _self_
  - override /method: kd
  - override /data: pacs
