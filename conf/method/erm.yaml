# @package _global_
defaults: [_kd, _self_]

pretrain:
  role: null
method:
  _target_: shiftlab.methods.kd.erm.ERM
search:
  erm:
    optimizer: {lr: {low: 1e-4, high: 0.1, log: true}}
