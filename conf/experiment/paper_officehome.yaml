# @package _global_
defaults:
  - _paper
  - _self_
  - override /data: officehome
  - override /model: resnet50_ram
  - override /optimizer@pretrain.optimizer: sgd
  - override /scheduler@pretrain.scheduler: constant

epochs: 200
validations: ${every:2,${epochs}}
patience: 10 # 20 epochs
