defaults: [_zoom_flip, _self_]

transform:
  then:
    - {_target_: torchvision.transforms.v2.RandAugment, num_ops: 2, magnitude: 9}
