"""Adapters for training libraries. Each needs its own extra."""
