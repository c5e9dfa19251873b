_target_: shiftlab.validators.transfer_score.TransferScore
name: transfer_score
source_threshold: ${protocol.source_threshold}
max_rows: 1000 # that the Hopkins statistic probes, which are otherwise 5% of the target
