seed: 0
steps: 4
validations: 2
patience: null
source_only_may_win: true
lr_scale: 1.0
out: kd
log_dir: logs
force: false
data:
  task: null
  default_source: []
  crop_fraction: null
  image_size: 16
  batch_size: 32
  name: digits
  root: data
  source:
  - mnist
  - photo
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
    source_threshold: 0.0
    mean_over: domains
  optimizer:
    _target_: torch.optim.SGD
    lr: 0.02
    momentum: 0.9
    nesterov: true
    weight_decay: 0.0005
  scheduler:
    _target_: shiftlab.methods.schedules.step_decay
    at:
    - 0.7
    - 0.9
    factor: 0.1
  augment:
    transform: null
  method:
    _target_: shiftlab.methods.kd.erm.ERM
    name: erm
  batch_size: 32
  frozen: false
  default_lr:
    adam: 0.003
    sgd: 0.02
  role: teacher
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
  _target_: shiftlab.validators.source_accuracy.SourceAccuracy
  name: source_accuracy
  reads_source: true
  source_threshold: 0.0
  mean_over: domains
optimizer:
  _target_: torch.optim.SGD
  lr: 0.02
  momentum: 0.9
  nesterov: true
  weight_decay: 0.0005
scheduler:
  _target_: shiftlab.methods.schedules.step_decay
  at:
  - 0.7
  - 0.9
  factor: 0.1
augment:
  transform: null
recorded:
  source_accuracy:
    _target_: shiftlab.validators.source_accuracy.SourceAccuracy
    name: source_accuracy
    reads_source: true
    source_threshold: 0.0
    mean_over: domains
protocol:
  name: leave_one_domain_out
  family: distillation
  classifier: linear
  reduction: sum
  sampler:
    _target_: shiftlab.data.sampling.per_domain
  source_accuracy_over: domains
  source_threshold: 0.0
  macro_accuracy: true
  splits: whole_target
  feature_layer: 0
  pretrained_trunk_lr_scale: 1.0
model:
  pretrained: false
  frozen: false
  feature_layer: 0
  classifier: linear
  image_size: null
  name: small
teacher:
  pretrained: false
  frozen: false
  classifier: linear
  image_size: null
  name: small_wide
  run: null
default_lr:
  adam: 0.003
  sgd: 0.02
family: distillation
method:
  name: kd
  _target_: shiftlab.methods.kd.kd.KD
  label_weight: 0.6
  kd_weight: 0.4
  temperature: 4.0
search:
  kd:
    method:
      kd_weight:
        low: 0.0
        high: 1.0
      temperature:
        low: 1.0
        high: 8.0
