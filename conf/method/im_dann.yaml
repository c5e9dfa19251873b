# @package _global_
defaults: [dann, im, _with_dann, _self_]

method:
  _target_: shiftlab.methods.uda.im.IMDANN
