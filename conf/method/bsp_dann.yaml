# @package _global_
defaults: [dann, bsp, _with_dann, _self_]

method:
  _target_: shiftlab.methods.uda.bsp.BSPDANN
