defaults:
  - im@guide # picks the one checkpoint of a run that is scored
  - _self_

_target_: shiftlab.validators.reverse.Reverse
name: reverse
reads_source: true
source_threshold: ${protocol.source_threshold}
