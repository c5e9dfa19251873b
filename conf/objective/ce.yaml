_target_: shiftlab.methods.objectives.Objective
name: ce
