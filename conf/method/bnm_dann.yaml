# @package _global_
defaults: [dann, bnm, _with_dann, _self_]

method:
  _target_: shiftlab.methods.uda.bnm.BNMDANN
