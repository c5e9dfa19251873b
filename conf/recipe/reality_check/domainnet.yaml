# @package _global_
defaults:
  - /recipe/reality_check/photos
