# @package _global_
defaults: [kd, _self_]

method:
  _target_: shiftlab.methods.kd.vid.VID
  vid_weight: 1.0
  initial_variance: 5.0
search:
  vid:
    method:
      vid_weight: {low: 0.01, high: 10.0, log: true}
