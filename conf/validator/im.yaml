_target_: shiftlab.validators.im.IM
name: im
source_threshold: 0.98 # pass over checkpoints below this share of source-only's source accuracy
