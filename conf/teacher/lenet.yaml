defaults: [/model/lenet@_here_, _base]
