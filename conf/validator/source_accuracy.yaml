_target_: shiftlab.validators.source_accuracy.SourceAccuracy
name: source_accuracy
source_threshold: 0.98
mean_over: ${protocol.source_accuracy_over}
