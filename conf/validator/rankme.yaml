_target_: shiftlab.validators.spectrum.RankMe
name: rankme
reads_source: true
source_threshold: ${protocol.source_threshold}
layer: preds # or features, or logits
source: src_val # whose rows join the target's; or src_train, or null
