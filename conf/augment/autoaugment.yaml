defaults: [_zoom_flip, _self_]

transform:
  then:
    - _target_: torchvision.transforms.v2.AutoAugment # with its ImageNet policy
