"""Reinforcement learning for a language model, in one role or in self-play, with TRL's GRPO.

    python scripts/train_grpo.py tribunal runs/sft --role juror --exact --out runs/grpo
    cogsuite eval tribunal --role juror --policy hf:runs/sft --policy hf:runs/grpo

Start from a model that already writes some legal replies: a group with none teaches nothing.
"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bridge.cli import options
from bridge.cli.program import run_alone
from cogsuite.feedback.decision_points import decision_points, moves_at_stake
from cogsuite.feedback.reply_rewards import Scorer
from cogsuite.feedback.rollouts import play_games


def train_grpo(
    name: options.GameName,
    model: Annotated[str, Argument(help="A transformers model, by name or folder")],
    out: Annotated[Path, Option(help="The folder for the trained model")],
    role: Annotated[
        list[str] | None,
        Option(help="A role to learn; by default all, or with --exact those of one move"),
    ] = None,
    players: Annotated[
        list[str] | None,
        Option("--others", "--players", help="Who makes the other moves; repeat it for a mixture"),
    ] = None,
    exact: Annotated[bool, Option(help="Pay a move its exact worth, where it is known")] = False,
    games: Annotated[int, Option(help="Training games to draw on")] = 1000,
    steps: Annotated[int, Option(min=1)] = 200,
    group: Annotated[int, Option(min=2, help="Replies to each prompt")] = 8,
    prompts: Annotated[int, Option(min=1, help="Prompts, or whole deals, in each step")] = 4,
    max_tokens: Annotated[int, Option(min=1, help="The longest reply")] = 300,
    learning_rate: float = 1e-5,
    seed: int = 0,
    variant: options.Variant = "standard",
    settings: options.Settings = None,
    prompt_variant: options.PromptVariant = "canonical",
    whole_games: Annotated[
        bool | None,
        Option(
            "--whole-games/--single-moves",
            help="By default, whole games if a role has several moves at stake and no --exact",
        ),
    ] = None,
    kl: Annotated[float, Option(min=0, help="The pull back toward the starting model")] = 0.3,
    lora: options.Lora = None,
    dtype: options.Dtype = None,
    vllm: Annotated[bool, Option(help="Sample with vLLM, on the same GPU")] = False,
    chat_template_kwargs: options.TemplateOptions = None,
    share_prefixes: options.SharePrefixes = True,
    together: options.Together = None,
    sampled_together: Annotated[
        int | None, Option(min=1, help="Replies that whole games sample at once, if not --together")
    ] = None,
    save_every: options.SaveEvery = 0,
    resume: options.FromCheckpoint = False,
) -> None:
    # Slow to import, and --help needs none of it.
    from cogsuite.training.grpo import grpo_trainer
    from cogsuite.training.trl_settings import checkpoints, passes, train_and_save
    from cogsuite.training.whole_games import whole_game_trainer

    game, config = options.configure(name, variant, settings)
    roles, moves = role or game.roles, moves_at_stake(game, config)
    if whole_games is None:
        if exact and not role:  # fewer tables have an exact reward for the other roles
            roles = [each for each in roles if moves[each] == 1] or roles
        whole_games = not exact and any(moves[each] > 1 for each in roles)
    if whole_games and exact:
        raise ValueError("only single moves have an exact reward; leave out --exact")
    env: dict[str, Any] = {"prompt_variant": prompt_variant, "prompt_seed": 0}
    env |= config.model_dump()
    learning: dict[str, Any] = {
        "max_steps": steps,
        "warmup_steps": steps // 20,
        "num_generations": group,
        "per_device_train_batch_size": together or group,
        "max_completion_length": max_tokens,
        "learning_rate": learning_rate,
        "beta": kl,
        "chat_template_kwargs": options.pairs("--chat-template-kwargs", chat_template_kwargs),
        "lora": lora,
        "dtype": dtype,
        "use_vllm": vllm,
        "share_prefixes": share_prefixes,
        "seed": seed,
        "logging_steps": 1,
        **checkpoints(save_every),
    }
    if whole_games:
        deals: dict[str, Any] = {"games": games, "first_seed": seed, "deals": prompts}
        deals["sampled_together"] = sampled_together
        trainer = whole_game_trainer(
            game, model, out, roles, players, options=env, **deals, **learning
        )
    else:
        points = decision_points(play_games(game, games, players, seed=seed, **env), roles)
        learning |= passes(prompts * group, together or group)
        trainer = grpo_trainer(points, Scorer(players, exact=exact), model, out, **learning)
    train_and_save(trainer, resume)


if __name__ == "__main__":
    run_alone(train_grpo)
