defaults: [/model/wrn_40_2@_here_, _base]
