defaults:
  - im@guide
  - im@judges.im
  - _self_

_target_: shiftlab.validators.consensus.Consensus
name: consensus
source_threshold: ${protocol.source_threshold}
share: 0.25
