# @package _global_
defaults: [_adaptation, _self_]

pretrain:
  role: start # under every protocol: the method is defined on a source-only model
lr_scale: 0.03 # Faster, it forgets too much of the source to pass the source threshold.
method:
  _target_: shiftlab.methods.uda.shot.SHOT
  pseudo_weight: 0.3
search:
  shot:
    method:
      pseudo_weight: {low: 0.0, high: 1.0}
