_target_: shiftlab.validators.im.IM
name: im
source_threshold: ${protocol.source_threshold}
