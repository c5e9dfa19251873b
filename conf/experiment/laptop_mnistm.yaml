# @package _global_
# MNIST to MNIST-M, for as many steps as one core makes in under an hour.
defaults:
  - override /data: mnistm

steps: 40000
validations: 20
