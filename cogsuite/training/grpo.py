"""TRL's `GRPOTrainer` on decision points: one prompt a row, and a group of replies to each."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from cogsuite.envs.rewards import payoffs_of
from cogsuite.feedback.decision_points import Point, moves_at_stake
from cogsuite.feedback.reply_rewards import Scored, Scorer
from cogsuite.training.chat_tokens import ChatTokenizer
from cogsuite.training.grpo_setup import GRPOTrainer, assemble, configure, warn_of_ties
from cogsuite.training.trainee import AnyModel, Trainee


def reward_function(scorer: Scorer, chat: ChatTokenizer) -> Callable[..., list[float | None]]:
    """For rows with an `address` column. It also logs the share of replies that were invalid.

    It reads a reply from its tokens as a game would, since TRL's text lacks the marks of thinking.
    """

    def game_reward(
        completion_ids: Sequence[Sequence[int]],
        address: Sequence[str],
        log_metric: Callable[[str, float], None],
        **_: Any,
    ) -> list[float | None]:
        def text(row: int) -> str:
            answer = chat.answer(completion_ids[row])
            return "" if answer.cut_off else str(answer.reply)

        groups: dict[str, list[int]] = defaultdict(list)
        for row, each in enumerate(address):
            groups[each].append(row)
        scored: dict[int, Scored] = {}
        for each, rows in groups.items():
            scored.update(zip(rows, scorer(Point.read(each), list(map(text, rows))), strict=True))
        invalid = sum(bool(each.refusal) for each in scored.values())
        log_metric("invalid_replies", invalid / len(scored))
        rewards: list[float | None] = [scored[row].reward for row in range(len(address))]
        warn_of_ties(list(zip(address, rewards, strict=True)), invalid == len(scored))
        return rewards

    return game_reward


def _warn_of_idle_points(points: Collection[Point], scorer: Scorer) -> None:
    for point in {each.role: each for each in points}.values():
        episode = point.episode
        if not scorer.exact and moves_at_stake(episode.game, episode.config)[point.role] > 1:
            warnings.warn(
                f"the scorer's players make a {point.role}'s later moves, and may make up for a "
                "reply that does nothing, so that a group's rewards cannot differ; train that "
                "role with whole_game_trainer, or with an exact scorer where the game has one",
                stacklevel=3,
            )
    if idle := sum(not payoffs_of(each.episode.game).at_stake(each.view) for each in points):
        warnings.warn(
            f"at {idle:,} of the decision points the rewards of legal replies cannot differ, as "
            "the move has no bearing on the seat's score; leave `every_turn` off",
            stacklevel=3,
        )


def grpo_trainer(
    points: Iterable[Point], scorer: Scorer, model: AnyModel, out: Path | str, **settings: Any
) -> GRPOTrainer:
    """`settings` are those of `Trainee` and of `GRPOConfig`.

    After `train()` and `save_model()`, the policy `hf:OUT` plays with what it learned.
    """
    trainee = Trainee(model, settings, padding_side="left")
    chat, points = trainee.chat, list(points)
    rows = [point.row() | {"prompt": chat.as_text(point.prompt.messages)} for point in points]
    for point in {each.role: each for each in points}.values():
        scorer(point, [])  # a bad name among its players should fail before the weights load

    config = configure(out, trainee.settings)
    # TRL drops a last batch that is not full, so fewer rows than this would train nothing.
    needed = (config.generation_batch_size or 1) // (config.num_generations or 1)
    if len(rows) < needed:
        raise ValueError(f"a step takes {needed} decision points, and there are {len(rows)}")
    _warn_of_idle_points(points, scorer)
    reward = reward_function(scorer, chat)
    return assemble(trainee, config, rows, [row["prompt"] for row in rows], reward)
