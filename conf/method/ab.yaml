# @package _global_
defaults: [kd, _self_]

max_gradient_norm: 10.0 # The warm-up's loss is a sum over units. Unclipped, it erases pretraining.
method:
  _target_: shiftlab.methods.kd.ab.AB
  ab_weight: 0.003
  margin: 1.0
  warmup: 0.23 # share of the steps: 3,000 of 13,000 in the distillation paper
search:
  ab:
    method:
      ab_weight: {low: 3e-5, high: 3e-2, log: true}
      warmup: {low: 0.05, high: 0.5}
