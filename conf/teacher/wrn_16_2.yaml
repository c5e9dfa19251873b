defaults: [/model/wrn_16_2@_here_, _base]
