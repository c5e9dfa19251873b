# @package _global_
defaults:
  - /model: dinov2_small
  - /augment: whole_image
  - /augment@pretrain.augment: whole_image
  - _self_

data:
  image_size: ${or:${model.image_size},224}
  batch_size: 64
model:
  frozen: ${.pretrained}
  # A unit classifier needs a trunk that is fixed in both stages.
  classifier: ${if:${if:${.frozen},${pretrain.frozen},false},unit_mlp,${protocol.classifier}}
critic:
  width: 256
protocol:
  joint_forward: ${eq:${model.classifier},unit_mlp} # Without batch norm, it only saves time.
balance_target: true

steps: ${if:${model.frozen},150,2000}
validations: ${if:${model.frozen},5,10}
default_lr:
  adam: ${if:${model.frozen},3e-3,1e-4}
  sgd: ${if:${model.frozen},3e-2,1e-3}
pretrain:
  steps: 1000
  frozen: ${model.pretrained}
  default_lr: {adam: 1e-3, sgd: 1e-2}
search:
  methods: [label_propagation, mcc, im]
