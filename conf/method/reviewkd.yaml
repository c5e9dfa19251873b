# @package _global_
defaults: [kd, _self_]

method:
  _target_: shiftlab.methods.kd.reviewkd.ReviewKD
  review_weight: 1.0
  max_width: 512
  ramp: 0.0833 # the share of training over which the weight rises
search:
  reviewkd:
    method:
      review_weight: {low: 0.1, high: 10.0, log: true}
