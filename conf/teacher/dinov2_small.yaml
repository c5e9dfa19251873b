defaults: [/model/dinov2_small@_here_, _base]
