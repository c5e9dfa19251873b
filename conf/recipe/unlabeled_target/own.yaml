# @package _global_
defaults:
  - /recipe/leave_one_domain_out/own
  - /augment: whole_image
