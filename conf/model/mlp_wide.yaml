defaults: [_base, _self_]

name: mlp_wide
pretrained: false
