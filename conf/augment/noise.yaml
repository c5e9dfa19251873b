transform:
  _target_: torchvision.transforms.v2.GaussianNoise
  sigma: 0.1 # of pixels in [0, 1], before they are normalised
  clip: true
