"""A post-training corpus: which games are played, and the rows that each one gives."""

import functools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from cogsuite.base.errors import check_choice, check_integer
from cogsuite.base.files import to_json
from cogsuite.base.seeds import MAX_SEED, Split, split_of
from cogsuite.core.config import Config
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.envs.rewards import payoffs_of
from cogsuite.language.wording import HELD_OUT_WORDINGS, Wording
from cogsuite.play.decision import Attempt, Decision
from cogsuite.play.seating import Seating, seat
from cogsuite.play.table import TURN_SECONDS, Table
from cogsuite.policies.names import public_name
from cogsuite.policies.policy import AnyPolicy
from cogsuite.runs.runner import Games
from cogsuite.runs.source import Source
from export.trajectory import status, trajectory

MIN_GAMES, MAX_GAMES = 10, 100_000_000  # ten seeds in a row put two in validation
MAX_PROMPT_SEED = 2**52  # readers of JSON turn larger integers into floats
Job: TypeAlias = tuple[int, Wording]  # a seed, and its wording


class Exported(NamedTuple):
    """One game's part of each file."""

    split: Split
    rows: list[str]
    completions: list[str]
    longest_row: int  # characters of prompt and completion
    trajectory: list[str]
    run: Json


@dataclass(frozen=True)
class CorpusPlan(Games[Job, Exported]):
    """All that decides a corpus. Its construction refuses what cannot be exported."""

    game: Game
    config: Config
    source: Source
    games: int
    teacher: str
    variant: str = "standard"
    first_seed: int = 1
    selection: str = "canonical"
    prompt_seed: int | None = None
    strategy: str = ""
    roles: tuple[str, ...] = ()  # whose moves are kept; all if empty
    others: str | None = None  # who plays the other roles; the teacher if None
    min_score: float | None = None
    turn_seconds: float = TURN_SECONDS
    at_stake: bool = False  # whether to keep only the moves that bear on the seat's own score

    def __post_init__(self) -> None:
        check_integer("the number of games", self.games, MIN_GAMES, MAX_GAMES)
        check_integer("the first seed", self.first_seed, 1, MAX_SEED - self.games + 1)
        if self.selection in HELD_OUT_WORDINGS:
            raise ValueError(f"the wording {self.selection!r} is held out, and is never exported")
        if self.prompt_seed is not None:
            check_integer("the prompt seed", self.prompt_seed, 0, MAX_PROMPT_SEED)
        Wording.choose(self.selection, self.prompt_seed)
        for role in self.roles:
            check_choice("role", role, self.game.roles)
        if self.at_stake:
            payoffs_of(self.game)
        if self.others and not self.roles:
            raise ValueError("others play only the roles that are not kept, so name roles to keep")

    @functools.cached_property
    def seating(self) -> Seating:
        return seat(
            self.game,
            self.config,
            dict(zip(self.game.roles, self._specs(), strict=True)),
            told=True,
            strategy=self.strategy,
            turn_seconds=self.turn_seconds,
        )

    @property
    def policies(self) -> list[AnyPolicy]:
        """By role."""
        return list(self.seating.by_role)

    def jobs(self) -> Iterator[Job]:
        """Wordings cycle within each split, or every fifth seed would always get the same one."""
        earlier: Counter[Split] = Counter()
        for seed in range(self.first_seed, self.first_seed + self.games):
            offset = earlier[split_of(seed)] if self.selection == "mixed" else 0
            yield seed, Wording.choose(self.selection, (self.prompt_seed or 0) + offset)
            earlier[split_of(seed)] += 1

    def deal(self, job: Job) -> Table:
        table, labels = self.seating.deal(*job), list(map(self._label, self._specs()))
        table.episode.names = tuple(labels[role] for role in table.episode.roles)
        return table

    def about(self, job: Job, decision: Decision, attempt: Attempt) -> Json:
        return {"episode": self._episode_id(job), "scored_policy": None, "table": None}

    def _episode_id(self, job: Job) -> str:
        seed, wording = job
        name = f"{self.game.name}-{self.variant}-{seed}"
        return name if self.selection == "canonical" else f"{name}-{wording.variant}-{wording.seed}"

    def result(self, job: Job, table: Table) -> Exported:
        episode, (seed, wording), name = table.episode, job, self._episode_id(job)
        results, rows = episode.results(), list(self._rows(table, name))
        identity = {
            "episode_id": name,
            "game_version": f"source-{self.source.revision}",
            "source_revision": self.source.revision,
        }
        run = {
            "seed": seed,
            "episode": name,
            "split": split_of(seed),
            "prompt_variant": wording.variant,
            "prompt_seed": wording.seed,
            "decisions": len(table.history),
            "examples": len(rows),
            **Counter(rejected=0, fallback=0, accepted=0),
            **Counter(map(status, table.history)),
            **{key: value for key, value in results.items() if key != "names"},
        }
        return Exported(
            split_of(seed),
            list(map(to_json, rows)),
            [row["completion"][0]["content"] for row in rows],
            max(map(_characters, rows), default=0),
            list(map(to_json, trajectory(table, identity, teaching=True))),
            run,
        )

    def describe(self) -> Json:
        """The manifest, less what only the finished corpus can tell."""
        return {
            "schema_version": 1,
            "game": self.game.name,
            "env_id": self.game.env_id,
            "variant": self.variant,
            "settings": self.config.model_dump(),
            "source_revision": self.source.revision,
            "source": self.source._asdict(),
            "prompt_bank": self.game.bank.name,
            "prompt_selection": self.selection,
            "first_prompt_seed": self.prompt_seed or 0,
            "operator_prompt": self.strategy,
            "teacher": self._label(self.teacher),
            "others": self.others and self._label(self.others),
            "roles": self.roles or self.game.roles,
            "min_score": self.min_score,
            **({"at_stake": True} if self.at_stake else {}),
        }

    def _rows(self, table: Table, name: str) -> Iterator[Json]:
        episode, game = table.episode, self.game
        scores, family = episode.results()["scores"], f"{game.name}-{episode.seed}"
        for index, decision in enumerate(table.history):
            role, score = game.roles[episode.roles[decision.seat]], scores[decision.seat]
            if not self._keeps(role) or (self.min_score is not None and score < self.min_score):
                continue
            if self.at_stake and not payoffs_of(game).at_stake(decision.view):
                continue
            if completion := self._completion(decision):
                prompt = decision.first_prompt
                yield {
                    "episode_id": name,
                    "seed": family,
                    "scenario_family": family,
                    "decision_id": index,
                    "prompt": prompt.messages,
                    "completion": [{"role": "assistant", "content": completion}],
                    "game": game.name,
                    "action_schema_revision": f"{game.name}-{game.formats.schema_revision}",
                    "prompt_template": prompt.template,
                    "seat": decision.seat,
                    "role": role,
                    "score": score,
                }

    def _completion(self, decision: Decision) -> str | None:
        """None unless the move was the policy's own, and would need no repair as a reply."""
        if decision.move is None or status(decision) != "accepted":
            return None
        text = decision.table.as_reply(decision.move)
        return None if self.game.parse_reply(text, decision.view).repairs else text

    def _keeps(self, role: str) -> bool:
        return not self.roles or role in self.roles

    def _specs(self) -> list[str]:
        others = self.others or self.teacher
        return [self.teacher if self._keeps(role) else others for role in self.game.roles]

    def _label(self, spec: str) -> str:
        return f"scripted-{spec}" if spec in self.game.baselines else public_name(spec)


def _characters(row: Json) -> int:
    return sum(len(message["content"]) for message in row["prompt"] + row["completion"])
