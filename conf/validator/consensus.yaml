defaults:
  - im@guide
  - im@judges.im
  - mixval@judges.mixval # It does not reward balanced predictions, as im does.
  - _self_

_target_: shiftlab.validators.consensus.Consensus
name: consensus
source_threshold: ${protocol.source_threshold}
share: 0.05 # of the runs vote
voter_threshold: 0.5 # A voter needs less source accuracy than a winner: the best often lose some.
