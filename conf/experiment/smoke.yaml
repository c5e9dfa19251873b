# @package _global_
# A few steps of every stage, to see that a setup works before it runs for hours.
steps: 4
validations: 2
pretrain:
  steps: 4
  validations: 2
