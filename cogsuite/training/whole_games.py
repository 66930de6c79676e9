"""TRL's `GRPOTrainer` on whole games, in which one model makes every move of some roles, or of all.

A seat has no chat history, so each move is a row of its own, with the prompt that it would have in
play, and with its seat's reward for the game. A group is one seat's nth move in several playings of
one deal, so an advantage never compares two roles or two deals.
"""

import json
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from cogsuite.base.errors import check_choice, check_integer
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.envs.options import Options
from cogsuite.envs.rewards import payoffs_of
from cogsuite.feedback.rollouts import Trajectory, play_in_step, schedule, trajectories
from cogsuite.language.wording import Prompt
from cogsuite.play import seating
from cogsuite.play.table import Table
from cogsuite.policies.policy import Answer
from cogsuite.training.chat_tokens import ChatTokenizer
from cogsuite.training.grpo import GRPOTrainer, assemble, configure, stop_tokens, warn_of_ties
from cogsuite.training.sft import passes

_TRIAL_GAMES = 20  # which the others play first, to find how many moves a seat has


class Rollouts:
    """TRL's `rollout_func`. In its dataset, a row's `prompt` is only the name of a move."""

    def __init__(
        self,
        options: Options,
        model: str,
        roles: Collection[str],
        others: seating.Others,
        games: int,
        seed: int,
    ) -> None:
        game = options.game
        payoffs_of(game)
        self.roles = [roles] if isinstance(roles, str) else roles or game.roles
        for role in self.roles:
            check_choice("role", role, game.roles)
        self.options, self.wordings = options, dict(schedule(options, games, seed))
        self.seating = seating.seat(
            game, options.config, others, told=True, strategy=options.strategy
        )
        self.chat, self.stops = ChatTokenizer(model, padding_side="left"), stop_tokens(model)

        # No model or person is asked for these. In a longer game, the later moves go untrained.
        scripted = seating.seat(game, options.config)
        trials = [scripted.deal(*job) for job in list(self.wordings.items())[:_TRIAL_GAMES]]
        for table in trials:
            table.play_out()
        own = [each for t in trials for each in trajectories(t) if each.role in self.roles]
        self.moves = {r: max(len(each.steps) for each in own if each.role == r) for r in self.roles}
        self.usual_prompts = [self._chat(step.prompt) for each in own for step in each.steps]

    def rows(self, seed: int) -> list[Json]:
        names, dealt = self.options.game.roles, self.options.episode(seed).roles
        return [
            {"prompt": json.dumps([seed, seat, move])}
            for seat, role in enumerate(dealt)
            for move in range(self.moves.get(names[role], 0))
        ]

    def __call__(self, prompts: list[str], trainer: Any) -> Json:
        """The kth row with any one name comes from the kth playing of its deal."""
        seen: Counter[str] = Counter()
        wanted = []
        for name in prompts:
            seed, seat, move = json.loads(name)
            wanted.append(((seed, seen[name]), seat, move))
            seen[name] += 1
        tables = {playing: self._deal(playing[0]) for playing in {each[0]: 0 for each in wanted}}
        written: dict[int, tuple[list[int], list[int], list[float] | None]] = {}

        def write(asked: list[Prompt]) -> list[Answer]:
            chats = [self._chat(prompt) for prompt in asked]
            read = self.chat.tokenizer.apply_chat_template(chats, add_generation_prompt=True)
            # The trainer's own sampling, with or without vLLM. It has no public name.
            replies, chances, *_ = trainer._generate_single_turn(read["input_ids"], None, {}, 1)
            answers = [self._answer(reply) for reply in replies]
            tokens = zip(read["input_ids"], replies, chances or [None] * len(asked), strict=True)
            written.update(zip(map(id, answers), tokens, strict=True))
            return answers

        play_in_step(list(tables.values()), write)
        found = {playing: trajectories(table) for playing, table in tables.items()}
        rows = []
        for playing, seat, move in wanted:
            own = [each.attempts[0] for each in tables[playing].history if each.seat == seat]
            tokens = written[id(own[move].answer)] if move < len(own) else None
            rows.append(self._row(tokens, found[playing][seat], move))
        columns: Json = {key: [row[key] for row in rows] for key in rows[0]}
        return columns | ({} if trainer.use_vllm else {"logprobs": None})

    def _row(self, tokens: Any, trajectory: Trajectory, move: int) -> Json:
        """A move that its game never reached is a stand-in, which is masked and has no reward."""
        end = [self.chat.tokenizer.eos_token_id]
        prompt, reply, chances = tokens or (end, end, [0.0])
        return {
            "prompt_ids": prompt,
            "completion_ids": reply,
            "logprobs": chances,
            "env_mask": [int(tokens is not None)] * len(reply),
            "earned": tokens and trajectory.reward,
            "role": trajectory.role,
            "refused": tokens and bool(trajectory.steps[move].refusal),
        }

    def _deal(self, seed: int) -> Table:
        table = self.seating.deal(seed, self.wordings[seed])
        for seat, role in enumerate(table.episode.roles):
            if self.options.game.roles[role] in self.roles:
                table.policies[seat] = None
            else:
                table.strategies[seat] = ""
        return table

    def _chat(self, prompt: Prompt) -> list[dict[str, str]]:
        return self.chat.as_text(prompt.messages)

    def _answer(self, reply: list[int]) -> Answer:
        ended = reply[-1] in {*self.stops, self.chat.tokenizer.eos_token_id}
        text = self.chat.tokenizer.decode(reply[:-1] if ended else reply)
        return Answer(text, cut_off=bool(self.stops) and not ended)


def _game_reward(
    prompts: Sequence[str],
    earned: Sequence[float | None],
    role: Sequence[str],
    refused: Sequence[bool | None],
    log_metric: Callable[[str, float], None],
    **_: Any,
) -> list[float | None]:
    played = [row for row, reward in enumerate(earned) if reward is not None]
    refusals = [bool(refused[row]) for row in played]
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
    others: seating.Others = None,
    *,
    games: int = 1000,
    first_seed: int = 0,
    deals: int = 1,
    options: Json | None = None,
    **settings: Any,
) -> GRPOTrainer:
    """The model plays `roles`, or every role. A step plays `deals` deals, each once for each
    member of a group. `options` are an env's, and `settings` are those of `GRPOConfig`.
    """
    given = Options(game, mode="language", split="train", **options or {})
    rollouts = Rollouts(given, model, roles, others, games, first_seed)
    if games < check_integer("deals", deals, 1, 10_000):
        raise ValueError(f"a step takes {deals} deals, and there are {games} games")
    rows = [row for seed in rollouts.wordings for row in rollouts.rows(seed)]
    group = settings.setdefault("num_generations", 8)
    together = settings.get("per_device_train_batch_size", group)
    # In order, so that a step holds every move of the games that it plays.
    steps = passes(deals * len(rows) // games * group, together) | {"shuffle_dataset": False}
    config = configure(out, steps | settings)
    chats = rollouts.usual_prompts
    return assemble(model, rollouts.chat, config, rows, chats, _game_reward, rollout_func=rollouts)
