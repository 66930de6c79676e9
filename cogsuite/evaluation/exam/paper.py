"""Drawing an exam's items, and having a policy sit them."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

from cogsuite.base.errors import FailedCalls, check_choice, check_integer
from cogsuite.base.seeds import check_seed, successive
from cogsuite.core.config import Config
from cogsuite.core.episode import Json, View
from cogsuite.core.exam import Exam, Item
from cogsuite.core.game import Game
from cogsuite.evaluation.exam.marks import Mark
from cogsuite.language.text import without_login
from cogsuite.language.wording import RULES_ONLY, Prompt, Wording
from cogsuite.play.seating import tell
from cogsuite.play.table import TURN_SECONDS, Table
from cogsuite.policies.names import PolicySpec, make_policy
from cogsuite.policies.policy import AnyPolicy, AsyncPolicy
from cogsuite.runs.meter import DryRun, Meter
from cogsuite.runs.model_games import play_at_once

POOL = 10_000  # each section has an item for so many of the first validation seeds
USUAL_ITEMS = 200


class Judge(NamedTuple):
    name: str
    seated: Callable[[Item], AnyPolicy]


class Script(NamedTuple):
    """One policy's answers, in the order of the paper."""

    policy: str
    marks: list[Mark]
    failure: str = ""  # why some items have no mark


class _Sitting(Table):
    """An item's last turn, with the exam's question in place of the game's."""

    retries_replies = False  # an item is one call
    question: Callable[[View], str]

    def prompt(self, view: View) -> Prompt:
        return super().prompt(view)._replace(user=self.question(view))


def exam_of(game: Game) -> Exam:
    if game.exam is None:
        raise ValueError(f"{game.title} has no exam; score a policy with `cogsuite eval`")
    return game.exam


def draw_seeds(seed: int, count: int) -> list[int]:
    """A longer draw begins with the shorter one. It uses no generator that a library may change."""
    pool: list[int] = successive(0, POOL, "validation").tolist()
    return sorted(pool, key=lambda each: hashlib.sha256(b"%d %d" % (seed, each)).digest())[:count]


class Paper:
    """`items` for each section, all on the same deals. `briefed` says how the players choose."""

    def __init__(
        self,
        game: Game,
        items: int = USUAL_ITEMS,
        seed: int = 0,
        *,
        sections: Sequence[str] = (),
        briefed: bool = True,
        prompt_variant: str = RULES_ONLY,
        turn_seconds: float = TURN_SECONDS,
    ) -> None:
        self.game, self.exam = game, exam_of(game)
        for section in sections:
            check_choice("section", section, self.exam.sections)
        self.sections = [each for each in self.exam.sections if each in sections or not sections]
        self.size, self.seed = check_integer("items", items, 1, POOL), check_seed(seed)
        if prompt_variant == "mixed":
            raise ValueError("an exam has one wording; name one, or a file")
        self.wording = Wording.choose(prompt_variant, split="validation")
        self.briefed, self.turn_seconds = briefed, turn_seconds

    @functools.cached_property
    def items(self) -> list[Item]:
        """The sections take turns, so that a run which stops early has some of each."""
        seeds = draw_seeds(self.seed, self.size)
        by_section = [self.exam.deal(section, seeds) for section in self.sections]
        return [item for same_deal in zip(*by_section, strict=True) for item in same_deal]

    def describe(self) -> Json:
        return {
            "exam": self.exam.name,
            "game": self.game.name,
            "items": self.size,
            "seed": self.seed,
            "sections": self.sections,
            "briefed": self.briefed,
            "bank": self.game.bank.name,
            "wording": self.wording.variant,
        }

    def judge(self, spec: PolicySpec) -> Judge:
        """Loads it for each section's settings, and tells it the players if it wants to know."""
        made: dict[Config, AnyPolicy] = {}
        for config in dict.fromkeys(item.episode.config for item in self.items):
            model = next((each for each in made.values() if isinstance(each, AsyncPolicy)), None)
            made[config] = model or make_policy(spec, self.game, config)  # weights load once
            if made[config].origin == "human":
                raise ValueError("a person cannot sit the exam; use `cogsuite play`")
        told = functools.cache(lambda config, players: tell(made[config], players))
        name = without_login(getattr(spec, "__name__", None) or str(spec))
        return Judge(name, lambda item: told(item.episode.config, item.players))

    def table(self, item: Item, judge: Judge | None = None) -> _Sitting:
        """With no judge, the caller decides that seat."""
        episode = item.episode.fork()
        policies: list[AnyPolicy | None] = [item.players[role] for role in episode.roles]
        policies[item.seat] = judge and judge.seated(item)
        names = [
            judge.name if judge and seat == item.seat else "exam" for seat in range(len(policies))
        ]
        episode.names = tuple(names)
        table = _Sitting(episode, policies, wording=self.wording, turn_seconds=self.turn_seconds)
        briefing, wording = item.briefing * self.briefed, self.wording.variant
        table.question = lambda view: self.exam.question(view, briefing, wording)
        return table

    def rehearse(self, judge: Judge, dry_run: DryRun) -> None:
        for section in self.sections:
            items = (item for item in self.items if item.section == section)
            dry_run.rehearse(items, lambda item: self.table(item, judge))

    def sit(
        self,
        judge: Judge,
        concurrency: int = 8,
        meter: Meter | None = None,
        progress: Callable[[int], object] = int,
    ) -> Script:
        """If calls fail or the meter stops them, the script has a `failure` and the other marks."""
        waits = isinstance(judge.seated(self.items[0]), AsyncPolicy)
        tables = play_at_once(
            range(len(self.items)),
            lambda place: self.table(self.items[place], judge),
            concurrency if waits else 1,
            meter if waits else None,
        )
        marks, failure = {}, ""
        try:
            with closing(tables):
                for place, table in tables:
                    item = self.items[place]
                    (decision,) = (each for each in table.history if each.seat == item.seat)
                    marks[place] = Mark.of(self.exam, item, decision)
                    progress(1)
        except FailedCalls as error:
            failure = str(error)
        return Script(judge.name, [marks[place] for place in sorted(marks)], failure)
