defaults: [_base, _self_]

name: resnet34.tv_in1k
