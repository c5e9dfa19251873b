# @package _global_
# Office-31 (Saenko et al. 2010).
defaults: [_base, _self_]

data:
  reader:
    _target_: shiftlab.data.readers.class_folders.ClassFolders
    root: ${data.root}
    folders: [office31, office, .]
    list_folders: [.] # pytorch-adapt's copy has the adaptation paper's own split
    class_names: [
      back_pack, bike, bike_helmet, bookcase, bottle, calculator, desk_chair, desk_lamp,
      desktop_computer, file_cabinet, headphones, keyboard, laptop_computer, letter_tray,
      mobile_phone, monitor, mouse, mug, paper_notebook, pen, phone, printer, projector, punchers,
      ring_binder, ruler, scissors, speaker, stapler, tape_dispenser, trash_can
    ]
  target: webcam
  domains:
    amazon: {images: 2817, spellings: [A]}
    dslr: {images: 498, spellings: [D]}
    webcam: {images: 795, spellings: [W]}
