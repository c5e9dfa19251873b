# @package _global_
defaults: [_uda, _self_]

method:
  _target_: shiftlab.methods.uda.im.IM
  im_weight: 1.0
search:
  im:
    method:
      im_weight: {low: 0.0, high: 1.0}
