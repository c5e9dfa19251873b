# @package _global_
defaults:
  - override /protocol: leave_one_domain_out
  - override /validator: source_accuracy

family: distillation
pretrain:
  role: teacher
method:
  name: ${hydra:runtime.choices.method}
search:
  methods: null # the one that is chosen
