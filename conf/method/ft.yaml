# @package _global_
defaults: [kd, _self_]

method:
  _target_: shiftlab.methods.kd.ft.FT
  ft_weight: 500.0
  hint_layer: last
  warmup: 0.23 # share of the steps: 3,000 of 13,000 in the distillation paper
  warmup_optimizer: {_target_: torch.optim.SGD, _partial_: true, lr: 0.01, momentum: 0.9}
search:
  ft:
    method:
      ft_weight: {low: 5.0, high: 5000.0, log: true}
