_target_: torch.optim.SGD
lr: ${..default_lr.sgd} # from the recipe
momentum: 0.9
nesterov: true
weight_decay: 5e-4
