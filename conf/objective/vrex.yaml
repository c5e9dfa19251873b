_target_: shiftlab.methods.objectives.VREx
name: vrex
penalty_weight: 10.0
delay: 0.1 # the share of training at weight 1
max_gradient_norm: 5.0
