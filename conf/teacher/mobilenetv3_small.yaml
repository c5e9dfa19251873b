defaults: [/model/mobilenetv3_small@_here_, _base]
