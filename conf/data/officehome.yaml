# @package _global_
# Office-Home (Venkateswara et al. 2017).
defaults: [_base, _self_]

data:
  reader:
    _target_: shiftlab.data.readers.class_folders.ClassFolders
    root: ${data.root}
    folders:
      - officehome
      - OfficeHomeDataset_10072016
      - officehome/OfficeHomeDataset_10072016
      - office_home_dg
      - .
    list_folders: [.] # pytorch-adapt's copy has the adaptation paper's own split
    class_names: [
      Alarm_Clock, Backpack, Batteries, Bed, Bike, Bottle, Bucket, Calculator, Calendar, Candles,
      Chair, Clipboards, Computer, Couch, Curtains, Desk_Lamp, Drill, Eraser, Exit_Sign, Fan,
      File_Cabinet, Flipflops, Flowers, Folder, Fork, Glasses, Hammer, Helmet, Kettle, Keyboard,
      Knives, Lamp_Shade, Laptop, Marker, Monitor, Mop, Mouse, Mug, Notebook, Oven, Pan,
      Paper_Clip, Pen, Pencil, Postit_Notes, Printer, Push_Pin, Radio, Refrigerator, Ruler,
      Scissors, Screwdriver, Shelf, Sink, Sneakers, Soda, Speaker, Spoon, TV, Table, Telephone,
      ToothBrush, Toys, Trash_Can, Webcam
    ]
  target: real_world
  domains:
    art: {images: 2427, spellings: [Ar, A]}
    clipart: {images: 4365, spellings: [Cl, C]}
    product: {images: 4439, spellings: [Pr, P]}
    real_world: {images: 4357, spellings: [Real World, RealWorld, real, Rw, R]}
