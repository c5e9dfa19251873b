defaults: [_base, _self_]

name: wrn_16_2
pretrained: false
