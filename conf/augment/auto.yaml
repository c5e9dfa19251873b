# crop_flip while the trunk trains, and identity on a frozen trunk's cached features.
defaults: [crop_flip, _self_]

unless_frozen: true
