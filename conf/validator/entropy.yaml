_target_: shiftlab.validators.entropy.Entropy
name: entropy
source_threshold: ${protocol.source_threshold}
