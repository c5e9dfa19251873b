# @package _global_
# Office-31 (Saenko et al. 2010).
defaults: [_base, _self_]

data:
  reader:
    _target_: shiftlab.data.readers.class_folders.ClassFolders
    root: ${data.root}
    folders: [office31, .]
  target: webcam
  domains:
    amazon: {images: 2817, spellings: [A]}
    dslr: {images: 498, spellings: [D]}
    webcam: {images: 795, spellings: [W]}
