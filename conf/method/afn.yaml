# @package _global_
defaults: [_uda, _self_]

method:
  _target_: shiftlab.methods.uda.afn.AFN
  afn_weight: 1e-4 # Under Adam the norms grow without limit at 0.05.
  norm_step: 1.0
search:
  afn:
    method:
      afn_weight: {low: 1e-6, high: 1.0, log: true}
      norm_step: {low: 0.0, high: 2.0}
