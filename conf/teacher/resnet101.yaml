defaults: [/model/resnet101@_here_, _base]
