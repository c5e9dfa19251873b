# @package _global_
defaults:
  - /recipe/unlabeled_target/photos
