transform: null
style:
  _target_: shiftlab.models.mixstyle.MixStyle
  probability: 0.5 # per stage and batch
  alpha: 0.1
