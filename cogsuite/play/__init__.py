"""Who sits where, and the turn loop.

others.py loads the opponents, seating.py turns players into tables, table.py plays one game, and
decision.py takes one seat to one move. asking.py and traffic.py call models, with retries and at a
pace that their server can bear. batch.py plays many games in numbers. The rest spreads that work
over threads.
"""
