_target_: shiftlab.validators.cluster_scores.ClassAMI
name: class_ami
source_threshold: ${protocol.source_threshold}
layer: features # or logits, or preds
source: src_train # rows that join the target's, with their labels; or src_val, or null
normalize: false
max_rows: 20000 # that are clustered
