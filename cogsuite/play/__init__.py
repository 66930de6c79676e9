"""Who sits where, and the turn loop.

seating.py turns players into tables, table.py plays one game, and decision.py takes one seat to one
move. batch.py plays many games in numbers. The rest spreads that work over threads.
"""
