# @package _global_
defaults:
  - override /validator: null # so it is pretrain.validator, unless one is named

family: adaptation
pretrain:
  # Where adaptation starts from this model, the run is that stage, and pretrain.* configures it.
  role: ${if:${protocol.starts_from_source_only},result,null}
method:
  _target_: shiftlab.methods.uda.source_only.SourceOnly
  name: source_only
search: # Where the learning rate is set depends on the role.
  source_only: >-
    ${if:${pretrain.role},
    {pretrain: {optimizer: {lr: {low: 1e-5, high: 0.1, log: true}}}},
    {optimizer: {lr: {low: 1e-5, high: 0.1, log: true}}}}
