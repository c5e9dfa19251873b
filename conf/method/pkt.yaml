# @package _global_
defaults: [kd, _self_]

method:
  _target_: shiftlab.methods.kd.pkt.PKT
  pkt_weight: 30000.0
search:
  pkt:
    method:
      pkt_weight: {low: 300.0, high: 300000.0, log: true}
