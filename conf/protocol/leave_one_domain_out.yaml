# @package _global_
# Revisiting Knowledge Distillation under Distribution Shift. Training sees no image of the target,
# selects on a fifth of each training domain, and is tested on the whole target.
defaults:
  - /optimizer: sgd
  - /scheduler: step_decay
  - /augment: identity
  - _distillation
  - _self_

protocol:
  name: leave_one_domain_out
  splits: whole_target
