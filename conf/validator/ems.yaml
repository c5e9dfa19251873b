defaults:
  - im@guide
  - _self_

_target_: shiftlab.validators.ems.EMS
name: ems
reads_source: true
source_threshold: ${protocol.source_threshold}
fit_on: null # a folder of finished runs on other tasks; only selecting needs it
macro: ${protocol.macro_accuracy} # the accuracy that it predicts
dimensions: 64 # of the PCA before clustering
max_rows: 20000 # that are clustered
max_scored_rows: 5000 # for the silhouette
