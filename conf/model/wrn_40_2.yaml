defaults: [_base, _self_]

name: wrn_40_2
pretrained: false
