_target_: shiftlab.validators.spectrum.CorrC
name: corr_c
source_threshold: ${protocol.source_threshold}
