_target_: shiftlab.validators.neighbours.Neighbours
name: neighbours
source_threshold: ${protocol.source_threshold}
neighbours: 5
weight: 0.5 # of the source-only model's belief in the labels
max_rows: 10000
