# @package _global_
# PACS (Li et al. 2017).
defaults: [_base, _self_]

data:
  reader:
    _target_: shiftlab.data.readers.class_folders.ClassFolders
    root: ${data.root}
    folders: [PACS, PACS/kfold, PACS/images, kfold, images, .]
    list_folders: [] # as the distillation paper does, ignore the official lists
    class_names: [dog, elephant, giraffe, guitar, horse, house, person]
  target: sketch
  domains:
    art_painting: {images: 2048, spellings: [artpainting, A]}
    cartoon: {images: 2344, spellings: [C]}
    photo: {images: 1670, spellings: [P]}
    sketch: {images: 3929, spellings: [S]}
