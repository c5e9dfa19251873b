# @package _global_
defaults: [dann, _self_]

method:
  _target_: shiftlab.methods.uda.cdan.CDAN
  max_outer_width: 4096 # a wider outer product is sketched by a random map
  sketch_width: 1024
