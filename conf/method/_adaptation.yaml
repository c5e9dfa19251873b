# @package _global_
family: adaptation
pretrain:
  role: ${if:${protocol.starts_from_source_only},start,null}
method:
  name: ${hydra:runtime.choices.method}
  reversal_ramp: ${protocol.reversal_ramp}
  joint_forward: ${protocol.joint_forward}
search:
  layer:
    model: {feature_layer: {choices: [0, 6]}} # unless it is frozen, or at layer 8
  optimizer:
    optimizer: {lr: {low: 1e-5, high: 0.1, log: true}}
