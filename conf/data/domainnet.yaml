# @package _global_
# DomainNet (Peng et al. 2019), the cleaned version.
defaults:
  - _base
  - _self_
  - override /images: domainnet

data:
  reader:
    _target_: shiftlab.data.readers.class_folders.ClassFolders
    root: ${data.root}
    folders: [domainnet, .]
    list_folders: [., image_list, splits, txt]
    expects_lists: true
    # The other 340 are in lower case with underscores, in every copy.
    class_names: [The_Eiffel_Tower, The_Great_Wall_of_China, The_Mona_Lisa, t-shirt, teddy-bear]
  official_splits: true
  target: sketch
  domains:
    clipart: {images: 48129, spellings: [c]}
    infograph: {images: 51605, spellings: [i]}
    painting: {images: 72266, spellings: [p]}
    quickdraw: {images: 172500, spellings: [q]}
    real: {images: 172947, spellings: [r]}
    sketch: {images: 69128, spellings: [s]}
