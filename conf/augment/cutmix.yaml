transform: null
mix:
  _target_: shiftlab.data.mixing.CutMix
  alpha: 1.0 # λ is drawn from Beta(alpha, alpha)
