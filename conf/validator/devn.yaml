_target_: shiftlab.validators.dev.DEVN
name: devn
reads_source: true
source_threshold: ${protocol.source_threshold}
classifier: logistic # of the domains; mlp is the DEV authors' nine trainings
layer: features # or logits, or preds
loss: cross_entropy # or zero_one
max_rows: 10000 # of each domain
normalization: max # or standardize
