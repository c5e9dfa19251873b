# @package _global_
defaults: [_uda, _self_]

method:
  _target_: shiftlab.methods.uda.drcn.DRCN
  label_weight: 0.5 # the reconstruction has the rest
  noise: 0.5 # share of the values that are zeroed
  decoder_width: 32
