# @package _global_
defaults: [_uda, _self_]

model:
  feature_layer: 6
method:
  _target_: shiftlab.methods.uda.bsp.BSP
  bsp_weight: 1e-5
search:
  bsp:
    method:
      bsp_weight: {low: 1e-6, high: 1.0, log: true}
