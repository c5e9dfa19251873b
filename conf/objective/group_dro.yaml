_target_: shiftlab.methods.objectives.GroupDRO
name: group_dro
step_size: 0.01
