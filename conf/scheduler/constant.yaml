_target_: shiftlab.methods.schedules.constant
