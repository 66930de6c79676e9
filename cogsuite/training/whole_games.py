"""TRL's `GRPOTrainer` on whole games, in which one model makes every move of some roles, or of all.

A seat has no chat history, so each move is a row of its own, with the prompt that it would have in
play, and with its seat's reward for the game. A group is one seat's nth move in several playings of
one deal, so an advantage never compares two roles or two deals.
"""

import json
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, cast

from cogsuite.base.errors import check_choice, check_integer, needs_extra
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.envs.options import Options
from cogsuite.feedback.rollouts import (
    MAX_GAMES,
    Trajectory,
    play_in_step,
    schedule,
    take_seats,
    trajectories,
)
from cogsuite.language.wording import Prompt, Wording
from cogsuite.play import seating
from cogsuite.play.others import Others, load_others
from cogsuite.play.table import Table
from cogsuite.policies.policy import Answer
from cogsuite.training.chat_tokens import TEMPLATE_OPTIONS, Chat, ChatTokenizer
from cogsuite.training.grpo_setup import GRPOTrainer, assemble, configure, warn_of_ties
from cogsuite.training.trl_settings import passes

with needs_extra("llm"):
    from trl.models.utils import unwrap_model_for_generation

USUAL_GROUP = 8
_TRIAL_GAMES = 20  # of the fallback's, which show how many moves a seat has


@dataclass(kw_only=True)
class _Sample(Answer):
    """A reply, with the very tokens that the model read and wrote."""

    prompt_ids: list[int]
    completion_ids: list[int]
    logprobs: list[float] | None  # only vLLM gives them


class _Rollouts:
    """TRL's `rollout_func`. In its dataset, a row's `prompt` is only the name of a move."""

    def __init__(
        self,
        options: Options,
        chat: ChatTokenizer,
        roles: Collection[str],
        others: Others,
        wordings: dict[int, Wording],  # by seed
    ) -> None:
        self.options, self.roles, self.wordings, self.chat = options, roles, wordings, chat
        game, config = options.game, options.config
        self.seating = seating.seat(game, config, load_others(others, game, config))

        trials = [self._deal(seed) for seed in islice(wordings, _TRIAL_GAMES)]
        for table in trials:
            table.policies = [table.fallback_policy()] * game.seats  # no model or person is asked
            table.play_out()
        own = [each for table in trials for each in trajectories(table) if each.role in roles]
        # In a game that runs longer than any of these, the later moves are played but not learned.
        self.moves = {r: max(len(each.steps) for each in own if each.role == r) for r in roles}
        self.usual_chats = [self._chat(step.prompt) for each in own for step in each.steps]

    def rows(self, seed: int) -> list[Json]:
        names, dealt = self.options.game.roles, self.options.episode(seed).roles
        return [
            {"prompt": json.dumps([seed, seat, move])}
            for seat, role in enumerate(dealt)
            for move in range(self.moves.get(names[role], 0))
        ]

    def __call__(self, prompts: list[str], trainer: Any) -> Json:
        """The kth row with any one name comes from the kth playing of its deal."""
        tables: dict[tuple[int, int], Table] = {}
        wanted, seen = [], Counter[str]()
        for name in prompts:
            seed, seat, move = json.loads(name)
            if (playing := (seed, seen[name])) not in tables:
                tables[playing] = self._deal(seed)
            wanted.append((tables[playing], seat, move))
            seen[name] += 1
        play_in_step(list(tables.values()), partial(self._sample, trainer))
        paid = {table: trajectories(table) for table in tables.values()}
        rows = [self._row(table, paid[table][seat], move) for table, seat, move in wanted]
        columns: Json = {key: [row[key] for row in rows] for key in rows[0]}
        return columns if trainer.use_vllm else columns | {"logprobs": None}

    def _deal(self, seed: int) -> Table:
        table = self.seating.deal(seed, self.wordings[seed])
        take_seats(table, self.roles, self.options.strategy)
        return table

    def _chat(self, prompt: Prompt) -> Chat:
        return self.chat.as_text(prompt.messages)

    def _sample(self, trainer: Any, prompts: list[Prompt]) -> list[Answer]:
        read = self.chat.prompts(list(map(self._chat, prompts)))
        if trainer.use_vllm:
            _, written, likeliest, *_ = trainer.vllm_generation.generate(read, None, 1)
            logprobs = [[each[0] for each in row] for row in likeliest]
        else:
            written, logprobs = self._generate(trainer, read), []
        return [
            _Sample(
                answer.reply,
                cut_off=answer.cut_off,
                prompt_ids=read[row],
                completion_ids=written[row][: (answer.output_tokens or 0) + 1],  # with its stop
                logprobs=logprobs[row] if logprobs else None,
            )
            for row, answer in enumerate(map(self.chat.answer, written))
        ]

    def _generate(self, trainer: Any, read: list[list[int]]) -> list[list[int]]:
        inputs = self.chat.tokenizer.pad({"input_ids": read}, return_tensors="pt")
        with unwrap_model_for_generation(
            trainer.model_wrapped,
            trainer.accelerator,
            gather_deepspeed3_params=trainer.args.ds3_gather_for_generation,
            generation_kwargs=trainer.generation_kwargs,
            gradient_checkpointing_kwargs=trainer.args.gradient_checkpointing_kwargs,
        ) as model:
            whole = model.generate(
                **inputs.to(trainer.accelerator.device), generation_config=trainer.generation_config
            )
        return list(whole[:, inputs["input_ids"].shape[1] :].tolist())

    def _row(self, table: Table, trajectory: Trajectory, move: int) -> Json:
        """A move that its game never reached is a stand-in, which is masked and has no reward."""
        own = [each.attempts[0] for each in table.history if each.seat == trajectory.seat]
        end, reached = [self.chat.tokenizer.eos_token_id], move < len(own)
        stand_in = _Sample(prompt_ids=end, completion_ids=end, logprobs=[0.0])
        sample = cast(_Sample, own[move].answer) if reached else stand_in
        return {
            "prompt_ids": sample.prompt_ids,
            "completion_ids": sample.completion_ids,
            "logprobs": sample.logprobs,
            "env_mask": [int(reached)] * len(sample.completion_ids),
            "earned": trajectory.reward if reached else None,
            "role": trajectory.role,
            "refused": reached and bool(own[move].refusal),
        }


def _game_reward(
    prompts: Sequence[str],
    earned: Sequence[float | None],
    role: Sequence[str],
    refused: Sequence[bool],
    log_metric: Callable[[str, float], None],
    **_: Any,
) -> list[float | None]:
    played = [row for row, reward in enumerate(earned) if reward is not None]
    refusals = [refused[row] for row in played]
    log_metric("invalid_replies", sum(refusals) / len(played))
    for name in dict.fromkeys(role[row] for row in played):
        own = [earned[row] or 0.0 for row in played if role[row] == name]
        log_metric(f"reward/{name}", sum(own) / len(own))
    warn_of_ties([(prompts[row], earned[row]) for row in played], all(refusals))
    return list(earned)


def whole_game_trainer(
    game: Game,
    model: str,
    out: Path | str,
    roles: Collection[str] = (),
    others: Others = None,
    *,
    games: int = 1000,
    first_seed: int = 0,
    deals: int = 1,
    options: Json | None = None,
    **settings: Any,
) -> GRPOTrainer:
    """The model plays `roles`, or every role, and `others` play the rest.

    A step plays `deals` of the `games`, each once for every member of a group. `options` are an
    env's, and `settings` are those of `GRPOConfig`.
    """
    roles = [roles] if isinstance(roles, str) else roles or game.roles
    for role in roles:
        check_choice("role", role, game.roles)
    given = Options(game, mode="language", split="train", **options or {})
    wordings = dict(schedule(given, games, first_seed))
    if games < check_integer("deals", deals, 1, MAX_GAMES):
        raise ValueError(f"a step takes {deals} deals, and there are {games} games")
    chat = ChatTokenizer(model, settings.get(TEMPLATE_OPTIONS), padding_side="left")
    rollouts = _Rollouts(given, chat, roles, others, wordings)
    rows = [row for seed in wordings for row in rollouts.rows(seed)]

    group = settings.setdefault("num_generations", USUAL_GROUP)
    together = settings.get("per_device_train_batch_size", group)
    # In order, so that a step holds every move of the games that it plays.
    steps = passes(deals * len(rows) // games * group, together) | {"shuffle_dataset": False}
    config, chats = configure(out, steps | settings), rollouts.usual_chats
    return assemble(chat, config, rows, chats, _game_reward, rollout_func=rollouts)
