defaults:
  - im@guide
  - _self_

_target_: shiftlab.validators.ensv.EnsV
name: ensv
source_threshold: ${protocol.source_threshold}
