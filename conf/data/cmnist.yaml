# @package _global_
# Colored MNIST (Arjovsky et al. 2019). A domain is named for how often colour gives the label.
defaults:
  - _base
  - _self_
  - override /images: cmnist

data:
  reader:
    _target_: shiftlab.data.readers.cmnist.ColoredMNIST
    root: ${data.root}
    split_seed: ${data.split_seed}
    label_noise: 0.25 # so shape alone allows 75%
  channels: 2
  split_seed: ${oc.select:seed,0} # It also deals and colours the digits.
  target: minus90
  held_out: [minus90]
  domains:
    plus90: {images: 25000, spellings: [+90%]}
    plus80: {images: 25000, spellings: [+80%]}
    minus90: {images: 10000, spellings: [-90%]}
