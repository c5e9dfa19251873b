defaults: [/model/small_bn@_here_, _base]
