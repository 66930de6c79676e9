"""What every command that plays many games shares: fix a plan, play its jobs, keep what is done.

plan.py compares two plans, and folder.py keeps one plan's work on disk. succession.py lets a later
run follow an earlier one in a folder. runner.py plays jobs: in workers.py's processes, on
cluster.py's Ray, or through model_games.py if a model plays. A model is called through meter.py,
which has the cap, the dry run and reply_cache.py, and calls.py writes a row for each call.
"""
