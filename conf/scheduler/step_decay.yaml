_target_: shiftlab.methods.schedules.step_decay
at: [0.7, 0.9] # shares of the steps
factor: 0.1
