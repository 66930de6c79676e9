"""Connections to the outside: trainers, models, the Coworld platform and the command line."""
