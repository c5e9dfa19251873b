# @package _global_
defaults: [_adaptation, _self_]

method:
  label_weight: 1.0
search:
  label:
    method: {label_weight: {low: 0.0, high: 1.0}}
