_target_: shiftlab.validators.subset_oracle.SubsetOracle
name: subset_oracle
source_threshold: 0.0
macro: ${protocol.macro_accuracy}
max_rows: 100 # whose labels it reads
seed: 0 # of that subset, apart from the run's so that all runs share it
