# @package _global_
# For `shiftlab search`: MNIST to MNIST-M, in under an hour of one core per method. One long run
# levels off early, so the hour goes to several settings.
defaults:
  - override /data: mnistm

steps: 8000
validations: 8
search:
  methods: [dann, mcc, im_dann]
