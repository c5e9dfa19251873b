_target_: shiftlab.validators.snd.SND
name: snd
source_threshold: ${protocol.source_threshold}
layer: preds # or features, or logits
temperature: 0.05
max_rows: 4096 # each of which is compared with all rows
