# Passed to Lightning's Trainer.
accelerator: auto
devices: 1
precision: auto # bf16-mixed for large nets on hardware with native bf16, else 32-true
deterministic: warn
log_every_n_steps: 20
# These two are shiftlab's own.
compile: false # torch.compile the trunk
cuda_graph: false # on a GPU, replay the step as a CUDA graph wherever that is checked to be safe
