_target_: torch.optim.SGD
lr: ${times:${..default_lr.sgd},${..lr_scale}} # the recipe's, scaled by the method
momentum: 0.9
nesterov: true
weight_decay: 5e-4
fused: true
