# @package _global_
defaults: [_uda, _self_]

method:
  _target_: shiftlab.methods.uda.atdoc.ATDOC
  atdoc_weight: 0.2
  neighbours: 5
search:
  atdoc:
    method:
      atdoc_weight: {low: 0.0, high: 1.0}
      neighbours: {low: 5, high: 25, step: 5}
