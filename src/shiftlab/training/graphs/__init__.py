"""Training steps as CUDA graphs, and the checks that make a replay safe."""
