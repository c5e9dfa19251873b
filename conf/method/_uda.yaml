# @package _global_
family: adaptation
pretrain:
  role: start # training starts from the source-only model
method:
  name: ${hydra:runtime.choices.method}
  label_weight: 1.0
search:
  optimizer:
    optimizer: {lr: {low: 1e-5, high: 0.1, log: true}}
  label:
    method: {label_weight: {low: 0.0, high: 1.0}}
