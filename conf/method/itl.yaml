# @package _global_
defaults: [im, _self_]

method:
  _target_: shiftlab.methods.uda.itl.ITL
  domain_info_weight: 0.1
search:
  itl:
    method:
      domain_info_weight: {low: 0.0, high: 1.0}
