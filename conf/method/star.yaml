# @package _global_
defaults: [mcd, _self_]

method:
  _target_: shiftlab.methods.uda.star.STAR
  initial_rho: -4.0 # the weights' standard deviation is sigmoid(rho)
