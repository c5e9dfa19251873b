_target_: shiftlab.tracking.wandb.WandbTracker
project: ${or:${oc.env:WANDB_PROJECT,null},shiftlab}
entity: ${oc.env:WANDB_ENTITY,null}
group: ${oc.env:WANDB_RUN_GROUP,null} # by default, the sweep
tags: []
timeout: 20 # seconds to wait for the server before the run goes offline
