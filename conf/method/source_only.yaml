# @package _global_
defaults:
  - override /validator: source_accuracy

family: adaptation
pretrain:
  role: result # the run is the source-only stage itself, so pretrain.* configures it
method:
  _target_: shiftlab.methods.uda.source_only.SourceOnly
  name: source_only
search:
  source_only:
    pretrain: {optimizer: {lr: {low: 1e-5, high: 0.1, log: true}}}
