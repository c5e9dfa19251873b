# @package _global_
defaults: [dann, afn, _with_dann, _self_]

method:
  _target_: shiftlab.methods.uda.afn.AFNDANN
