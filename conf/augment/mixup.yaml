transform: null
mix:
  _target_: shiftlab.data.mixing.Mixup
  alpha: 0.2 # λ is drawn from Beta(alpha, alpha)
