defaults: [/model/resnet50_ram@_here_, _base]
