# @package _global_
defaults: [dann, _self_]

method:
  _target_: shiftlab.methods.uda.gvb.GVB
  bridge_weight: 1.0
  critic_bridge_weight: 1.0
search:
  label: null
  gvb:
    method:
      bridge_weight: {low: 0.0, high: 1.0}
      critic_bridge_weight: {low: 0.0, high: 1.0}
