_target_: shiftlab.validators.source_accuracy.SourceAccuracy
name: source_accuracy
reads_source: true
source_threshold: ${protocol.source_threshold}
mean_over: ${protocol.source_accuracy_over}
