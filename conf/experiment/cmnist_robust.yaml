# @package _global_
# A student that escapes the colour shortcut. Teacher and student both draw the training images'
# (label, colour) groups equally often, and are selected on the worst of those groups.
defaults:
  - override /method: kd
  - override /data: cmnist
  - override /objective: group_dro
  - override /validator: worst_group
  - override /validator@pretrain.validator: worst_group

balance: groups
