_target_: shiftlab.methods.schedules.one_cycle
warmup: 0.05 # share of the steps
start: 0.01 # share of the peak rate
