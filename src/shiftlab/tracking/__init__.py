"""Where a run's curves and final figures go."""
