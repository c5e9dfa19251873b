# @package _global_
defaults: [mcd, _self_]

method:
  _target_: shiftlab.methods.uda.swd.SWD
  projections: 128
