# @package _global_
defaults: [dann, _self_]

method:
  _target_: shiftlab.methods.uda.dmrl.DMRL
  mix_src_weight: 1.0
  mix_target_weight: 1.0
  mix_domain_weight: 1.0
  alpha: 0.2 # ratios are drawn from Beta(alpha, alpha)
search:
  label: null
  dmrl:
    method:
      mix_src_weight: {low: 0.0, high: 2.0}
      mix_target_weight: {low: 0.0, high: 2.0}
      mix_domain_weight: {low: 0.0, high: 2.0}
