# Keeps the images that score highest, on average over probes: students that are trained briefly.
defaults:
  - random
  - /objective@probe.objective: ce
  - /augment@probe.augment: identity
  - /scheduler@probe.scheduler: constant
  - /validator@probe.validator: last
  - _self_

probe:
  count: 3
  share: 0.1 # of `steps`
  method: {_target_: shiftlab.methods.kd.erm.ERM, name: erm}
  augment: {mix: null, style: null}
  balance: null
  max_gradient_norm: ${pretrain.max_gradient_norm}
  validations: 1
  patience: null
  patience_from: 0.0
