defaults: [/model/mobilenetv3_large@_here_, _base]
