_target_: shiftlab.methods.objectives.IRM
name: irm
penalty_weight: 100.0
delay: 0.1 # the share of training at weight 1
max_gradient_norm: 5.0
