# @package _global_
defaults:
  - /recipe/leave_one_domain_out/mnistm
  - /augment: identity
