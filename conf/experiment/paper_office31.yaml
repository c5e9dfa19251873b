# @package _global_
defaults:
  - _paper
  - _self_
  - override /data: office31
  - override /model: resnet50_ram
  - override /optimizer@pretrain.optimizer: sgd
  - override /scheduler@pretrain.scheduler: constant

epochs: 2000
validations: ${every:10,${epochs}}
patience: 20 # 200 epochs
