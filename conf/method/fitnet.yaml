# @package _global_
defaults: [kd, _self_]

method:
  _target_: shiftlab.methods.kd.fitnet.FitNet
  hint_layer: middle # or last, or a stage from 1 up
  warmup: ${if:${protocol.stagewise_fitnet},0.23,0.0} # share of the steps
  hint_weight: ${if:${.warmup},1.0,100.0}
search:
  fitnet:
    method:
      warmup: {low: 0.05, high: 0.5}
