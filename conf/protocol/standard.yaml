# @package _global_
# What most adaptation papers report, with the settings of TLlib's DANN example. Training starts
# from ImageNet weights and sees every image; the last step is tested on those same target images.
defaults:
  - /optimizer: sgd_standard
  - /scheduler: inverse_decay
  - /optimizer@pretrain.optimizer: sgd_standard
  - /scheduler@pretrain.scheduler: inverse_decay
  - /validator@recorded.im: im
  - /validator@recorded.oracle: oracle
  - _self_
  - override /validator: last
  - override /validator@pretrain.validator: last

protocol:
  name: standard
  family: adaptation
  classifier: bottleneck
  reduction: sum # of the weighted loss terms; a critic's two count as their mean
  sampler:
    _target_: shiftlab.data.sampling.pooled
  source_accuracy_over: classes
  source_threshold: 0.0
  macro_accuracy: false
  splits: transductive
  feature_layer: 6 # the bottleneck's output
  pretrained_trunk_lr_scale: 0.1
  starts_from_source_only: false
  joint_forward: true # source and target share batch-norm statistics
  pace: 20 # thousands of steps in the full budget; other budgets follow the same curves
  reversal_ramp: ${.pace} # 2 / (1 + exp(−ramp · t)) − 1 at the share t of training

critic:
  _target_: shiftlab.models.critics.discriminator
  _partial_: true
  width: 1024
  batch_norm: true

data:
  batch_size: 32
default_lr: {adam: 1e-3, sgd: 1e-2}

# Only for the methods that are defined on a source-only model.
pretrain:
  method:
    _target_: shiftlab.methods.uda.source_only.SourceOnly
    name: source_only
  steps: ${steps}
  batch_size: ${data.batch_size}
  default_lr: ${default_lr}
  frozen: ${if:${model.pretrained},${model.frozen},false}

search:
  validator: consensus # The default needs a source-only model to start from
