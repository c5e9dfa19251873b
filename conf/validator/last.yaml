_target_: shiftlab.validators.last.Last
name: last
source_threshold: 0.0 # the last step, whatever it scores
