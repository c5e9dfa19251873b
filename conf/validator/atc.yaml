_target_: shiftlab.validators.atc.ATC
name: atc
reads_source: true
source_threshold: ${protocol.source_threshold}
confidence: neg_entropy # or max_prob
