# Later entries win. The method picks the protocol; the protocol and the data pick a recipe, which
# holds the model, the image size and the budget.
defaults:
  - _self_
  - hydra: default
  - trainer: default
  - logger: wandb
  - prune: none
  - validator: im
  - validator@pretrain.validator: source_accuracy
  - protocol: reality_check
  # Only names, which a dataset or a method may override.
  - optional images: photos
  - optional digits_model: small
  - optional mnistm_model: lenet
  - recipe: ${protocol}/${images}
  - data: digits
  - method: im_dann
  - experiment: null

seed: 0
steps: ??? # training batches, whatever the number of optimizers
epochs: null # used where steps is null: passes over the target, or else over the source
validations: 10 # spread evenly over the steps; the last step is one of them
patience: null # stop once more validations than this have passed since the best
source_only_may_win: true
lr_scale: 1.0 # a method's factor on the recipe's learning rate

out: null # the run folder; by default <log_dir>/<data>/<task>/<method>/<hash>
log_dir: logs
force: false # train again, even if the run is finished

data: # A recipe may set these.
  task: null # such as amazon-to-webcam, in place of source and target; `all` sweeps every task
  default_source: []
  crop_fraction: null # null stretches to image_size; 0.875 crops 224 from a shorter side of 256

# The source-only model or the teacher.
pretrain:
  steps: ???
  epochs: null
  validations: 10
  patience: null
  lr_scale: 1.0
