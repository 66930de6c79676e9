"""Our own PPO, which `cogsuite train` runs."""
