# @package _global_
defaults: [kd, _self_]

method:
  _target_: shiftlab.methods.kd.cc.CC
  cc_weight: 100.0
  gamma: 0.4
  order: 2 # of the kernel's Taylor series
search:
  cc:
    method:
      cc_weight: {low: 1.0, high: 1000.0, log: true}
