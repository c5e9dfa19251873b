defaults: [_scored, _self_]

score:
  _target_: shiftlab.losses.importance.grand
