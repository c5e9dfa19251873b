# @package _global_
defaults: [_uda, _self_]

method:
  _target_: shiftlab.methods.uda.mcc.MCC
  mcc_weight: 1.0
  temperature: 2.5
search:
  mcc:
    method:
      mcc_weight: {low: 0.0, high: 1.0}
      temperature: {low: 0.2, high: 5.0}
