# Later entries win. The method picks the protocol; the protocol and the data pick a recipe, which
# holds the model, the image size and the budget.
defaults:
  - _self_
  - hydra: default
  - trainer: default
  - logger: wandb
  - prune: none
  - validator: im
  - validator@recorded.source_accuracy: source_accuracy
  - validator@pretrain.validator: source_accuracy
  - protocol: reality_check
  - optional images: photos # only a name, which a dataset may override
  - recipe: ${protocol}/${images}
  - data: digits
  - method: im_dann
  - experiment: null

seed: 0
steps: ??? # training batches, whatever the number of optimizers
validations: 10 # spread evenly over the steps; the last step is one of them

out: null # the run folder; by default <log_dir>/<data>/<task>/<method>/<hash>
log_dir: logs
force: false # train again, even if the run is finished

data: # A recipe may set these.
  default_source: []
  crop_fraction: null # null stretches to image_size; 0.875 crops 224 from a shorter side of 256

# The source-only model or the teacher.
pretrain:
  steps: ???
  validations: 10
