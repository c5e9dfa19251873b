_target_: shiftlab.validators.spectrum.BNM
name: bnm
source_threshold: ${protocol.source_threshold}
source: null # src_val or src_train adds that split's score
