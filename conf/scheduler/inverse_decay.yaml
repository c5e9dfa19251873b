# lr · (1 + rate · t)^−power at the share t of training. Over 20,000 steps, 20 is 0.001 a step.
_target_: shiftlab.methods.schedules.inverse_decay
rate: ${oc.select:protocol.pace,20}
power: 0.75
