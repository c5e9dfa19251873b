# A Slurm job per run. At its time limit it is requeued, and resumes from its last validation.
defaults: [submitit_slurm, _self_]

name: shiftlab
timeout_min: 240
max_num_timeout: 20
cpus_per_task: 4
