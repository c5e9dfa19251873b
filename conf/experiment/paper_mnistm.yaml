# @package _global_
defaults:
  - _paper
  - _self_
  - override /data: mnistm
  - override /model: lenet
  - override /optimizer@pretrain.optimizer: sgd
  - override /scheduler@pretrain.scheduler: constant

epochs: 100
validations: ${every:1,${epochs}}
patience: 10 # 10 epochs
