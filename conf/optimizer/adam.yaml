_target_: torch.optim.Adam
lr: ${..default_lr.adam} # from the recipe
weight_decay: 1e-4
fused: true
