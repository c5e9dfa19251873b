# @package _global_
defaults: [_uda, _self_]

method:
  _target_: shiftlab.methods.uda.atda.ATDA
  overlap_weight: 0.01
  threshold: 0.9
  rounds: 20 # epochs until all of the target may be pseudo-labelled
search:
  label: null
  atda:
    method:
      overlap_weight: {low: 0.0, high: 1.0}
      threshold: {low: 0.5, high: 1.0}
