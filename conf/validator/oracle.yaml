_target_: shiftlab.validators.oracle.Oracle
name: oracle
macro: ${protocol.macro_accuracy}
source_threshold: 0.0
