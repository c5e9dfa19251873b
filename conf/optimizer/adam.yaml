_target_: torch.optim.Adam
lr: ${times:${..default_lr.adam},${..lr_scale}} # the recipe's, scaled by the method
weight_decay: 1e-4
fused: true
