"""A post-training corpus: which games are played, and the rows that each one gives."""

import functools
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from cogsuite.base.errors import check_choice, check_integer
from cogsuite.base.files import to_json
from cogsuite.base.seeds import MAX_SEED, Split, split_of
from cogsuite.core.config import Config
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.envs.rewards import payoffs_of
from cogsuite.feedback.conclusions import is_script
from cogsuite.language.wording import HELD_OUT_WORDINGS, TRAINING_WORDINGS, Wording
from cogsuite.play.decision import Attempt, Decision
from cogsuite.play.others import load_others
from cogsuite.play.seating import Seating, seat
from cogsuite.play.table import TURN_SECONDS, Table
from cogsuite.policies.names import make_policy, public_name
from cogsuite.policies.policy import AnyPolicy, Policy, name_of
from cogsuite.runs.runner import Games
from cogsuite.runs.source import Source
from export.rows import Exported, characters, completion_of, prompt_key, working_of
from export.teacher import DiscreetTeacher
from export.trajectory import status, trajectory

MIN_GAMES, MAX_GAMES = 10, 100_000_000  # ten seeds in a row put two in validation
MAX_PROMPT_SEED = 2**52  # readers of JSON turn larger integers into floats
Job: TypeAlias = tuple[int, Wording]  # a seed, and its wording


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
    others: str | Sequence[str] | None = None  # who plays the other roles; the teacher if None
    min_score: float | None = None
    turn_seconds: float = TURN_SECONDS
    at_stake: bool = False  # whether to keep only the moves that bear on the seat's own score
    reasoning: bool = False  # whether a completion begins with the teacher's working
    trajectories: bool = True
    # An export that version 0.1 began keeps its plain ids, and its teacher makes every move.
    first_version: bool = False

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
        game, teacher = self.game, make_policy(self.teacher, self.game, self.config)
        others = load_others(self.others or teacher, game, self.config)
        tables = (
            [
                teacher if self._keeps(role) else each
                for role, each in zip(game.roles, table, strict=True)
            ]
            for table in others.tables
        )
        terms: Json = {"strategy": self.strategy, "turn_seconds": self.turn_seconds}
        return seat(game, self.config, others.with_tables(tables), **terms)

    @property
    def policies(self) -> list[AnyPolicy]:
        return self.seating.others.policies

    def jobs(self) -> Iterator[Job]:
        """Wordings cycle within each split, or every fifth seed would always get the same one."""
        earlier: Counter[Split] = Counter()
        for seed in range(self.first_seed, self.first_seed + self.games):
            offset = earlier[split_of(seed)] if self.selection == "mixed" else 0
            yield seed, Wording.choose(self.selection, (self.prompt_seed or 0) + offset)
            earlier[split_of(seed)] += 1

    def deal(self, job: Job) -> Table:
        table, game = self.seating.deal(*job), self.game
        table.episode.names = tuple(self._label(name_of(each)) for each in table.policies if each)
        taught = [s for s, role in enumerate(table.episode.roles) if self._keeps(game.roles[role])]
        for place in taught:
            if isinstance(teacher := table.policies[place], Policy) and is_script(teacher):
                table.policies[place] = DiscreetTeacher(teacher, game, self.reasoning)
        if self.at_stake and not self.first_version:
            matters = payoffs_of(game).at_stake
            table.is_asked = lambda view: view.seat not in taught or matters(view)
        return table

    def about(self, job: Job, decision: Decision, attempt: Attempt) -> Json:
        return {"episode": self._episode_id(job), "scored_policy": None, "table": None}

    @functools.cached_property
    def _mark(self) -> str:
        """Tells these episodes from others on the same seeds. The originals' exports have none."""
        game = self.game
        usual = CorpusPlan(
            game, game.config.of(self.variant), self.source, self.games, game.fallback
        )
        ours, theirs = self._facts(), usual._facts()
        keys = "settings", "operator_prompt", "teacher", "others", "roles", "at_stake"
        changed = {key: ours.get(key) for key in keys if ours.get(key) != theirs.get(key)}
        return f"-{hashlib.sha256(to_json(changed).encode()).hexdigest()[:8]}" if changed else ""

    def _episode_id(self, job: Job) -> str:
        seed, wording = job
        name = f"{self.game.name}-{self.variant}{'' if self.first_version else self._mark}-{seed}"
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
            max(map(characters, rows), default=0),
            list(map(to_json, trajectory(table, identity, teaching=True)))
            if self.trajectories
            else [],
            run,
            list(map(prompt_key, rows)),
        )

    def describe(self) -> Json:
        """The manifest, less what only the finished corpus can tell.

        What an original's command line can ask for keeps all its rows, as it does there.
        """
        has_new_rules = (
            self.config.added_later & self.config.model_dump(exclude_defaults=True).keys()
        )
        is_ours = has_new_rules or self._mark or self.reasoning or self.min_score is not None
        is_original = not is_ours and self.selection in ("mixed", *TRAINING_WORDINGS)
        return self._facts() | ({"keeps_repeats": True} if is_original else {})

    def _facts(self) -> Json:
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
            "others": self._others_label,
            "roles": self.roles or self.game.roles,
            "min_score": self.min_score,
            **({"at_stake": True} if self.at_stake else {}),
            **({"reasoning": True} if self.reasoning else {}),
            **({} if self.trajectories else {"trajectories": False}),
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
            if completion := completion_of(decision, self.reasoning):
                if self.reasoning and not (working_of(decision) or decision.attempts[-1].question):
                    raise ValueError(
                        f"the teacher {self._label(self.teacher)!r} has no working to show for a "
                        f"{role}'s move; choose another, or leave out --reasoning"
                    )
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

    def _keeps(self, role: str) -> bool:
        return not self.roles or role in self.roles

    @property
    def _others_label(self) -> str | list[str] | None:
        given = [self.others] if isinstance(self.others, str) else self.others or []
        labels = list(map(self._label, given))
        return labels if len(labels) > 1 else next(iter(labels), None)

    def _label(self, spec: str) -> str:
        return f"scripted-{spec}" if spec in self.game.baselines else public_name(spec)
