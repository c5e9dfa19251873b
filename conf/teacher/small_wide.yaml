defaults: [/model/small_wide@_here_, _base]
