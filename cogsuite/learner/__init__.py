"""Our own PPO, which `cogsuite train` runs. Start with learner.py, or with train.py.

The algorithm:
    learner.py      PPO over whole episodes
    networks.py     its actors and critics
    heads.py        draws an action from their logits, and judges it
    soap.py         an optimiser that needs fewer moves than Adam
    idle_turns.py   the turns that it need not learn from
    recipe.py       its hyperparameters

A run, from first to last:
    train.py        `train`, which calls the rest and shares the seeds among the cores
    request.py      turns what the caller asks for into a plan
    plan.py         all that decides one seed's weights
    record.py       that plan as `recipe.toml`
    folder.py       where a run works, and which run `--resume` goes on with
    checkpoints.py  trains from one checkpoint to the next
    saving.py       writes `policy.npz` and `policy.zip`

What a run shows:
    logs.py         its history, in CSV and in TensorBoard
    past_selves.py  how good each of self-play's selves was
    progress.py     the progress bar
"""
