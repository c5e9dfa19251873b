# Passed to Lightning's Trainer.
accelerator: auto
devices: 1
precision: auto # bf16-mixed for large nets on hardware with native bf16, else 32-true
deterministic: warn
compile: false # torch.compile the trunk; this one is shiftlab's own
log_every_n_steps: 20
