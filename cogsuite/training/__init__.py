"""What serves other trainers, and the policies that need torch to play.

Each module needs the extra for its own library. Only this package and `learner` import torch.

Stable-Baselines3:
    sb3.py              its `VecEnv`s, over the batch
    masked_policy.py    a policy for it that obeys the action mask
    masked_choices.py   the distribution of actions, for that policy
    checkpoint.py       seats a `.zip`
    rescaling.py        repeats what `VecNormalize` did to that checkpoint's observations
    actor_arrays.py     rewrites a checkpoint as plain arrays

Language models, with transformers and TRL:
    local_model.py      seats `hf:MODEL`
    model_files.py      reads a model's folder
    reply_length.py     decides when a reply has run on
    chat_tokens.py      turns a chat into tokens
    shared_prefixes.py  computes once what several prompts begin with
    token_tree.py       the tree of tokens that it reads them as
    sft.py              supervised training
    grpo.py             GRPO on single moves
    whole_games.py      GRPO on whole games
    sampling.py         samples their replies, over all of a run's processes
    grpo_setup.py       what the two kinds of GRPO share
    trainee.py          the model that any of the three teaches: its precision, and its adapter
    trl_settings.py     their steps and checkpoints

rllib.py, verifiers.py, openenv.py, open_spiel.py and puffer.py each adapt the games to one library.
curves.py draws any trainer's learning curves.
"""
