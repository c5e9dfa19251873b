# @package _global_
# CelebA (Liu et al. 2015) as split by OoD-Bench (Ye et al. 2022): in training, blond means female.
defaults: [_base, _self_]

data:
  reader:
    _target_: shiftlab.data.readers.celeba.CelebABlond
    root: ${data.root}
    folders: [celeba, celeba-dataset, .]
    group_sizes: # those of OoD-Bench's lists, to draw where the lists are absent
      train1: {blond: {female: 11671, male: 462}, other: {female: 462, male: 11671}}
      train2: {blond: {female: 11209, male: 924}, other: {female: 924, male: 11209}}
      test: {blond: {female: 362, male: 362}, other: {female: 362, male: 362}}
  target: test
  held_out: [test]
  domains:
    train1: {images: 24266, spellings: [tr_env1]}
    train2: {images: 24266, spellings: [tr_env2]}
    test: {images: 1448, spellings: [te_env]}
