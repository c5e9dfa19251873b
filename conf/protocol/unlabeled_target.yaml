# @package _global_
# Distillation for a target whose unlabeled images are at hand. As in adaptation, 80% of them may
# train, and the other 20% test.
defaults:
  - /optimizer: adam
  - /scheduler: one_cycle
  - _distillation
  - _self_

protocol:
  name: unlabeled_target
  splits: held_out
