_target_: shiftlab.validators.cluster_scores.Silhouette
name: silhouette
source_threshold: ${protocol.source_threshold}
layer: features # or logits, or preds
source: null # rows that join the target's, with their labels; or src_train, or src_val
normalize: true
max_rows: 20000 # that are clustered
max_scored_rows: 5000
