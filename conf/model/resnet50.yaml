defaults: [_base, _self_]

name: resnet50.tv_in1k
