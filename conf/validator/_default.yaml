# What selects when adapting, unless validator= or a preset names another.
defaults: [coherence]
