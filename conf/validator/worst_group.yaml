_target_: shiftlab.validators.worst_group.WorstGroup
name: worst_group
reads_source: true
source_threshold: 0.0 # a model that gives up a shortcut loses source accuracy
