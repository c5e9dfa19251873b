defaults: [/model/resnet50@_here_, _base]
