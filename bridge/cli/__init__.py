"""The `cogsuite` command: one module for each subcommand."""
