# @package _global_
defaults: [dann, atdoc, _with_dann, _self_]

method:
  _target_: shiftlab.methods.uda.atdoc.ATDOCDANN
