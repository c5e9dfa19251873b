# @package _global_
defaults: [gta, _self_]

method:
  _target_: shiftlab.methods.uda.dmada.DMADA
  mix_weight: 0.03
  kl_weight: 1e-5 # It sums over features that are far from standard normal.
  embedding: 128
search:
  dmada:
    method:
      mix_weight: {low: 0.0, high: 1.0}
      kl_weight: {low: 1e-6, high: 2.0, log: true}
