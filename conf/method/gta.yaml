# @package _global_
defaults: [_uda, _self_]

lr_scale: 0.1
model:
  feature_layer: 6
method:
  _target_: shiftlab.methods.uda.gta.GTA
  class_weight: 0.1
  adversarial_weight: 0.03
  noise_width: 512
  gan_width: 16
search:
  label: null
  gta:
    method:
      class_weight: {low: 0.0, high: 1.0}
      adversarial_weight: {low: 0.0, high: 1.0}
