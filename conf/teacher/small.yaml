defaults: [/model/small@_here_, _base]
