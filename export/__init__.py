"""The program that writes finished games as corpora and trajectories."""
