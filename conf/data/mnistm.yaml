# @package _global_
# MNIST (LeCun et al. 1998) and MNIST-M (Ganin et al. 2016).
defaults:
  - _base
  - _self_
  - override /images: mnistm

data:
  reader:
    _target_: shiftlab.data.readers.mnistm.MNISTM
    root: ${data.root}
  official_splits: true
  target: mnistm
  domains:
    mnist: {images: 70000}
    mnistm: {images: 68002, spellings: [mnist_m, mnist-m]}
