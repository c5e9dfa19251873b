_target_: shiftlab.validators.source_distance.SourceDistance
name: source_distance
reads_source: true
source_threshold: ${protocol.source_threshold}
mean_over: ${protocol.source_accuracy_over}
weight: 1.0 # of MMD²
max_rows: 4096 # of each domain
