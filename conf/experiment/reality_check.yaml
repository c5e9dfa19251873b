# @package _global_
# For `shiftlab search`: the adaptation paper's experiment at the size of a laptop. Every method that
# can train on a frozen trunk is searched over the paper's ranges, and every validator is recorded.
defaults:
  - /validator@recorded.neighbours: neighbours
  - /validator@recorded.subset_oracle: subset_oracle
  - /validator@recorded.source_distance: source_distance
  - /validator@recorded.entropy: entropy
  - /validator@recorded.dev: dev
  - /validator@recorded.iwcv: iwcv
  - /validator@recorded.devn: devn
  - /validator@recorded.snd: snd
  - /validator@recorded.neg_snd: neg_snd
  - /validator@recorded.bnm: bnm
  - /validator@recorded.class_ami: class_ami
  - /validator@recorded.v_measure: v_measure
  - /validator@recorded.silhouette: silhouette
  - /validator@recorded.rankme: rankme
  - /validator@recorded.corr_c: corr_c
  - /validator@recorded.mixval: mixval
  - /validator@recorded.transfer_score: transfer_score
  - /validator@recorded.atc: atc
  - /validator@recorded.ems: ems
  - _self_
  - override /data: office31

model:
  frozen: true
critic:
  width: 256
steps: 120
validations: 3
search:
  methods: all
  trials: 8
  try_defaults: false
