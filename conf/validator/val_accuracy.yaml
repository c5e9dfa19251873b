# Chosen by giving data.val.
_target_: shiftlab.validators.val_accuracy.ValAccuracy
name: val_accuracy
source_threshold: 0.0
