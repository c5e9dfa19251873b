# @package _global_
# Your own images. A domain is a folder of class folders, a folder of unlabeled images, or a CSV.
defaults:
  - _base
  - _self_
  - override /images: own
  - override /method: label_propagation # Nothing says that the class shares are the source's.

data:
  target_labeled: true # false: its subfolders, or its CSV's labels, are not classes
  class_subfolders: false # true: a source's top folders are the classes, whatever folders they hold
  labels: null # a few labeled target images, which select, train and calibrate
  val: null # the same, only to select on
  domains_are_paths: true
  domains: {}
balance: classes
recorded:
  oracle: null # A labeled target only tests.
