needs_domains: true
transform: null
mix:
  _target_: shiftlab.data.mixing.DomainMix
  alpha: 1.0 # λ is drawn from Beta(alpha, alpha)
