seed: 0
steps: 4
validations: 2
patience: null
source_only_may_win: true
lr_scale: 1.0
out: dann
log_dir: logs
force: false
data:
  task: null
  default_source:
  - mnist
  crop_fraction: null
  image_size: 16
  batch_size: 64
  name: digits
  root: data
  source:
  - mnist
  split_seed: 0
  official_splits: false
  skip_unreadable: false
  workers: 0
  reader:
    _target_: shiftlab.data.readers.digits.Digits
  target: uci
  domains:
    mnist:
      images: 4000
    photo:
      images: 1000
    uci:
      images: 1797
pretrain:
  steps: 4
  validations: 2
  patience: null
  lr_scale: 1.0
  validator:
    _target_: shiftlab.validators.source_accuracy.SourceAccuracy
    name: source_accuracy
    reads_source: true
    source_threshold: 0.98
    mean_over: classes
  optimizer:
    _target_: torch.optim.Adam
    lr: 0.003
    weight_decay: 0.0001
    fused: true
  scheduler:
    _target_: shiftlab.methods.schedules.one_cycle
    warmup: 0.05
    start: 0.01
  method:
    _target_: shiftlab.methods.uda.source_only.SourceOnly
    name: source_only
  batch_size: 64
  frozen: false
  augment:
    transform: null
  default_lr:
    adam: 0.003
    sgd: 0.03
  role: start
trainer:
  accelerator: cpu
  devices: 1
  precision: auto
  deterministic: warn
  log_every_n_steps: 20
logger:
  _target_: shiftlab.tracking.base.Tracker
prune: {}
validator:
  _target_: shiftlab.validators.im.IM
  name: im
  source_threshold: 0.98
optimizer:
  _target_: torch.optim.Adam
  lr: 0.003
  weight_decay: 0.0001
  fused: true
scheduler:
  _target_: shiftlab.methods.schedules.one_cycle
  warmup: 0.05
  start: 0.01
recorded:
  source_accuracy:
    _target_: shiftlab.validators.source_accuracy.SourceAccuracy
    name: source_accuracy
    reads_source: true
    source_threshold: 0.98
    mean_over: classes
  im:
    _target_: shiftlab.validators.im.IM
    name: im
    source_threshold: 0.98
  oracle:
    _target_: shiftlab.validators.oracle.Oracle
    name: oracle
    macro: true
    source_threshold: 0.0
protocol:
  name: reality_check
  family: adaptation
  classifier: mlp
  reduction: mean
  sampler:
    _target_: shiftlab.data.sampling.pooled
  source_accuracy_over: classes
  source_threshold: 0.98
  macro_accuracy: true
  splits: held_out
  feature_layer: 0
  pretrained_trunk_lr_scale: 1.0
  starts_from_source_only: true
  joint_forward: false
  reversal_ramp: null
critic:
  _target_: shiftlab.models.critics.discriminator
  _partial_: true
  width: 128
  batch_norm: false
model:
  pretrained: false
  frozen: false
  feature_layer: 6
  classifier: mlp
  image_size: null
  name: small
augment:
  transform: null
default_lr:
  adam: 0.003
  sgd: 0.03
family: adaptation
method:
  name: dann
  reversal_ramp: null
  joint_forward: false
  label_weight: 1.0
  _target_: shiftlab.methods.uda.dann.DANN
  critic:
    _target_: shiftlab.models.critics.discriminator
    _partial_: true
    width: 128
    batch_norm: false
  domain_weight: 1.0
  grl_weight: 1.0
search:
  optimizer:
    optimizer:
      lr:
        low: 1.0e-05
        high: 0.1
        log: true
  label:
    method:
      label_weight:
        low: 0.0
        high: 1.0
  dann:
    method:
      domain_weight:
        low: 0.0
        high: 1.0
      grl_weight:
        low: 0.1
        high: 10.0
        log: true
