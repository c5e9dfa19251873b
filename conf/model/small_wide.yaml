defaults: [_base, _self_]

name: small_wide
pretrained: false
