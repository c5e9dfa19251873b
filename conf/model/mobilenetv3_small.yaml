defaults: [_base, _self_]

name: mobilenetv3_small_100.lamb_in1k
