# @package _global_
defaults: [dann, im, _self_]

method:
  _target_: shiftlab.methods.uda.im.IMDANN
search: # The paper fixes these at DANN's best values.
  optimizer: null
  label: null
  dann: null
