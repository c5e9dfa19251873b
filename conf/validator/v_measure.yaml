_target_: shiftlab.validators.cluster_scores.VMeasure
name: v_measure
reads_source: true
source_threshold: ${protocol.source_threshold}
layer: logits # or features, or preds
source: src_val # rows that join the target's, with their labels; or src_train, or null
normalize: false
max_rows: 20000 # that are clustered
