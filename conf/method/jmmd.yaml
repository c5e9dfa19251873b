# @package _global_
defaults: [mmd, _self_]

method:
  _target_: shiftlab.methods.uda.jmmd.JMMD
