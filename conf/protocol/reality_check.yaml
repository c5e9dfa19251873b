# @package _global_
# Unsupervised Domain Adaptation: A Reality Check. Adaptation starts from a source-only model,
# trains on 80% of the target without its labels, and is tested on the other 20%.
defaults:
  - /optimizer: adam
  - /scheduler: one_cycle
  - /optimizer@pretrain.optimizer: adam
  - /scheduler@pretrain.scheduler: one_cycle
  - /validator@recorded.source_accuracy: source_accuracy
  - /validator@recorded.default: _default
  - /validator@recorded.im: im
  - /validator@recorded.oracle: oracle
  - _self_

protocol:
  name: reality_check
  family: adaptation
  classifier: mlp
  reduction: mean # of the weighted loss terms
  sampler:
    _target_: shiftlab.data.sampling.pooled
  source_accuracy_over: classes
  source_threshold: 0.98 # pass over checkpoints below this share of source-only's source accuracy
  macro_accuracy: true
  splits: held_out
  feature_layer: 0
  pretrained_trunk_lr_scale: 1.0
  starts_from_source_only: true
  joint_forward: false
  reversal_ramp: null # constant

critic:
  _target_: shiftlab.models.critics.discriminator
  _partial_: true
  width: 2048
  batch_norm: false

pretrain:
  method:
    _target_: shiftlab.methods.uda.source_only.SourceOnly
    name: source_only
  batch_size: 64
  # A trunk without pretrained weights trains in this stage, even if adaptation then freezes it.
  frozen: ${if:${model.pretrained},${model.frozen},false}
