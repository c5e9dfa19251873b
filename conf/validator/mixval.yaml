_target_: shiftlab.validators.mixval.MixVal
name: mixval
source_threshold: ${protocol.source_threshold}
mix: 0.55 # the larger part's share
batch_size: 128 # within which rows are paired
max_rows: 20000
