defaults: [_zoom_flip, _self_]

transform:
  then:
    - _target_: torchvision.transforms.v2.ColorJitter
      brightness: 0.3
      contrast: 0.3
      saturation: 0.3
      hue: 0.3
    - {_target_: torchvision.transforms.v2.RandomGrayscale, p: 0.1}
