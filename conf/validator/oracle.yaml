_target_: shiftlab.validators.oracle.Oracle
name: oracle
source_threshold: 0.0
