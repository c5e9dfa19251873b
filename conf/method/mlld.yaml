# @package _global_
defaults: [_kd, _self_]

# Its five KLs weigh eleven times kd's one, which wrecks a ResNet at the full rate unless clipped.
lr_scale: ${if:${max_gradient_norm},1.0,0.1}
method:
  _target_: shiftlab.methods.kd.mlld.MLLD
  label_weight: 0.1
  mlld_weight: 0.9
  temperatures: [2.0, 3.0, 4.0, 5.0, 6.0]
search:
  mlld:
    method:
      label_weight: {low: 0.0, high: 1.0}
      mlld_weight: {low: 0.02, high: 2.0, log: true}
