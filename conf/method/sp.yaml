# @package _global_
defaults: [kd, _self_]

method:
  _target_: shiftlab.methods.kd.sp.SP
  sp_weight: 3000.0
  hint_layer: last
search:
  sp:
    method:
      sp_weight: {low: 30.0, high: 30000.0, log: true}
