# @package _global_
defaults:
  - /model: mobilenetv3_small
  - /teacher: dinov2_small
  - _self_

data:
  image_size: ${or:${model.image_size},224}
  batch_size: 16
model:
  classifier: ${if:${.frozen},unit_linear,${protocol.classifier}}
protocol:
  source_accuracy_over: classes
teacher:
  frozen: ${.pretrained}

steps: 1000
validations: 5
default_lr: {adam: 3e-4, sgd: 2e-3}
pretrain:
  steps: 1000
  default_lr: {adam: 1e-3, sgd: 1e-2}
