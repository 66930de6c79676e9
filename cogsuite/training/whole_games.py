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
from statistics import fmean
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
from cogsuite.training.chat_tokens import Chat, ChatTokenizer
from cogsuite.training.grpo_setup import GRPOTrainer, assemble, configure, warn_of_ties
from cogsuite.training.sampling import Sampler, Written
from cogsuite.training.trainee import AnyModel, Trainee
from cogsuite.training.trl_settings import passes

with needs_extra("llm"):
    from accelerate.utils import gather_object

USUAL_GROUP = 8
_TRIAL_GAMES = 20  # of the fallback's, which show how many moves a seat has


@dataclass(kw_only=True)
class _Sample(Answer):
    """A reply, with the very tokens that the model read and wrote."""

    prompt_ids: list[int]
    written: Written


class _Trainer(GRPOTrainer):
    def _generate(self, prompts: list[Any]) -> tuple[Any, ...]:
        """TRL takes no sampling mask from rollouts, and without one misjudges vLLM's chances."""
        *first, _, columns, images, tool_images = super()._generate(prompts)
        return *first, columns.pop("sampling_mask"), columns, images, tool_images


class _Rollouts:
    """TRL's `rollout_func`. In its dataset, a row's `prompt` is only the name of a move."""

    def __init__(
        self,
        options: Options,
        chat: ChatTokenizer,
        roles: Collection[str],
        others: Others,
        wordings: dict[int, Wording],  # by seed
        sampled_together: int,
    ) -> None:
        self.sampled_together = sampled_together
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
        """Each process has some of a step's rows, and the first plays the games for them all."""
        sampler, accelerator = Sampler(trainer, self.sampled_together), trainer.accelerator
        names, rows = gather_object(prompts), []
        if accelerator.is_main_process:
            rows = self._play(names, sampler)
            sampler.dismiss()
        else:
            sampler.follow()
        own = gather_object(rows)[accelerator.process_index * len(prompts) :][: len(prompts)]
        columns: Json = {key: [row[key] for row in own] for key in own[0]}
        if not trainer.use_vllm:
            columns["logprobs"] = None
        if not (trainer.use_vllm and trainer.vllm_generation.return_sampling_mask):
            columns["sampling_mask"] = None
        return columns

    def _play(self, names: list[str], sampler: Sampler) -> list[Json]:
        """The kth row with any one name comes from the kth playing of its deal."""
        tables: dict[tuple[int, int], Table] = {}
        wanted, seen = [], Counter[str]()
        for name in names:
            seed, seat, move = json.loads(name)
            if (playing := (seed, seen[name])) not in tables:
                tables[playing] = self._deal(seed)
            wanted.append((tables[playing], seat, move))
            seen[name] += 1
        play_in_step(list(tables.values()), partial(self._answer, sampler))
        paid = {table: trajectories(table) for table in tables.values()}
        return [self._row(table, paid[table][seat], move) for table, seat, move in wanted]

    def _deal(self, seed: int) -> Table:
        table = self.seating.deal(seed, self.wordings[seed])
        take_seats(table, self.roles, self.options.strategy)
        return table

    def _chat(self, prompt: Prompt) -> Chat:
        return self.chat.as_text(prompt.messages)

    def _answer(self, sampler: Sampler, prompts: list[Prompt]) -> list[Answer]:
        read = self.chat.prompts(list(map(self._chat, prompts)))
        return list(map(self._sample, read, sampler.sample(read)))

    def _sample(self, read: list[int], written: Written) -> _Sample:
        answer = self.chat.answer(written.tokens)
        with_its_stop = written.tokens[: (answer.output_tokens or 0) + 1]
        written = written._replace(tokens=with_its_stop)
        return _Sample(answer.reply, cut_off=answer.cut_off, prompt_ids=read, written=written)

    def _row(self, table: Table, trajectory: Trajectory, move: int) -> Json:
        """A move that its game never reached is a stand-in, which is masked and has no reward."""
        own = [each.attempts[0] for each in table.history if each.seat == trajectory.seat]
        end, reached = [self.chat.tokenizer.eos_token_id], move < len(own)
        stand_in = _Sample(prompt_ids=end, written=Written(end, [0.0], [end]))
        sample = cast(_Sample, own[move].answer) if reached else stand_in
        return {
            "prompt_ids": sample.prompt_ids,
            "completion_ids": sample.written.tokens,
            "logprobs": sample.written.logprobs,
            "sampling_mask": sample.written.candidates,
            "env_mask": [int(reached)] * len(sample.written.tokens),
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
    # From every process, since a group may lie across two.
    rows = gather_object(list(zip(prompts, earned, role, refused, strict=True)))
    names, rewards, roles, refusals = zip(*(row for row in rows if row[1] is not None), strict=True)
    log_metric("invalid_replies", fmean(refusals))
    for name in dict.fromkeys(roles):
        own = (reward for reward, its in zip(rewards, roles, strict=True) if its == name)
        log_metric(f"reward/{name}", fmean(own))
    warn_of_ties(list(zip(names, rewards, strict=True)), all(refusals))
    return list(earned)


def whole_game_trainer(
    game: Game,
    model: AnyModel,
    out: Path | str,
    roles: Collection[str] = (),
    others: Others = None,
    *,
    games: int = 1000,
    first_seed: int = 0,
    deals: int = 1,
    sampled_together: int | None = None,
    options: Json | None = None,
    **settings: Any,
) -> GRPOTrainer:
    """The model plays `roles`, or every role, and `others` play the rest.

    A step plays `deals` of the `games`, each once for every member of a group, however many
    processes share it. A process samples `sampled_together` replies at once, by default as many as
    it learns from at once. `options` are an env's, and `settings` are those of `Trainee` and of
    `GRPOConfig`.
    """
    roles = [roles] if isinstance(roles, str) else roles or game.roles
    for role in roles:
        check_choice("role", role, game.roles)
    given = Options(game, mode="language", split="train", **options or {})
    wordings = dict(schedule(given, games, first_seed))
    if games < check_integer("deals", deals, 1, MAX_GAMES):
        raise ValueError(f"a step takes {deals} deals, and there are {games} games")
    group = settings.setdefault("num_generations", USUAL_GROUP)
    together = settings.get("per_device_train_batch_size", group)
    bound = together if sampled_together is None else sampled_together
    check_integer("sampled_together", bound, 1, MAX_GAMES)
    trainee = Trainee(model, settings, padding_side="left")
    rollouts = _Rollouts(given, trainee.chat, roles, others, wordings, bound)
    rows = [row for seed in wordings for row in rollouts.rows(seed)]

    # In order, so that a step holds every move of the games that it plays.
    steps = passes(deals * len(rows) // games * group, together) | {"shuffle_dataset": False}
    config, chats = configure(out, steps | trainee.settings), rollouts.usual_chats
    return assemble(trainee, config, rows, chats, _game_reward, _Trainer, rollout_func=rollouts)
