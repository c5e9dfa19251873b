# @package _global_
defaults: [_uda, _self_]

method:
  _target_: shiftlab.methods.uda.bsp.BSP
  bsp_weight: 1e-4
search:
  bsp:
    method:
      bsp_weight: {low: 1e-6, high: 1.0, log: true}
