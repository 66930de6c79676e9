"""Drawing an exam's items, and having a policy sit them."""

import functools
import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

from cogsuite.base.errors import FailedCalls, check_choice, check_integer
from cogsuite.base.seeds import check_seed, successive
from cogsuite.core.config import Config
from cogsuite.core.episode import Json, View
from cogsuite.core.exam import Exam, Item
from cogsuite.core.game import Game
from cogsuite.evaluation.exam.marks import Mark, answer_of, facts_of
from cogsuite.language.text import summary
from cogsuite.language.wording import RULES_ONLY, Prompt, Wording
from cogsuite.play.decision import Attempt, Decision
from cogsuite.play.seating import tell
from cogsuite.play.table import TURN_SECONDS, Table
from cogsuite.policies.contents import contents_of
from cogsuite.policies.names import PolicySpec, make_policy
from cogsuite.policies.policy import Answer, AnyPolicy, AsyncPolicy, NumericPolicy, name_of
from cogsuite.runs.runner import Games, Runner

POOL = 10_000  # each section has an item for so many of the first validation seeds
USUAL_ITEMS = 200
ALL = "all"  # in place of a section


class Judge(NamedTuple):
    name: str
    contents: list[str]  # for a plan
    seated: Callable[[Item], AnyPolicy]
    refused: Mapping[str, str]  # why it cannot sit some sections, by name


class MarkedPaper(NamedTuple):
    """One policy's answers, in the order of the paper."""

    policy: str
    marks: list[Mark]
    failure: str = ""  # why some items have no mark
    refused: Mapping[str, str] = MappingProxyType({})  # as its judge's


class _Ballot(Table):
    """An item's last turn, with the exam's question in place of the game's."""

    retries_replies = False  # an item is one call
    judges_seat: int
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
        settings: Json | None = None,
    ) -> None:
        self.game, self.exam = game, exam_of(game)
        for name in settings or ():
            check_choice("setting of the exam", name, self.exam.settings)
        self.settings = game.config.of(**settings or {}).model_dump(exclude_defaults=True)
        for section in sections:
            check_choice("section", section, (*self.exam.sections, ALL))
        is_whole = ALL in sections or not sections
        self.sections = [each for each in self.exam.sections if is_whole or each in sections]
        self.size, self.seed = check_integer("items", items, 1, POOL), check_seed(seed)
        if prompt_variant == "mixed":
            raise ValueError("an exam has one wording; name one, or a file")
        self.wording = Wording.choose(prompt_variant, split="validation")
        self.briefed, self.turn_seconds = briefed, turn_seconds

    @functools.cached_property
    def items(self) -> list[Item]:
        """The sections take turns, so that a run which stops early has some of each."""
        seeds, wording = draw_seeds(self.seed, self.size), self.wording.variant
        by_section = [self.exam.deal(x, seeds, wording, **self.settings) for x in self.sections]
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
            **({"settings": self.settings} if self.settings else {}),
        }

    def judge(self, spec: PolicySpec) -> Judge:
        """Loads it for each section's settings, and tells it the players if it wants to know.

        It is refused any section that it cannot read, and raises if that leaves none.
        """
        made: dict[Config, AnyPolicy] = {}
        errors: dict[Config, ValueError] = {}
        for config, item in {item.episode.config: item for item in self.items}.items():
            model = next((each for each in made.values() if isinstance(each, AsyncPolicy)), None)
            try:
                policy = model or make_policy(spec, self.game, config)  # weights load once
                self._check_fit(policy, item)
                made[config] = policy
            except ValueError as error:
                errors[config] = error
        if not made:
            raise next(iter(errors.values()))
        refused = {
            item.section: str(errors[item.episode.config])
            for item in self.items
            if item.episode.config in errors
        }
        told = functools.cache(lambda config, players: tell(made[config], players))
        name, contents = name_of(next(iter(made.values()))), contents_of(*made.values())
        return Judge(name, contents, lambda item: told(item.episode.config, item.players), refused)

    def _check_fit(self, policy: AnyPolicy, item: Item) -> None:
        if policy.origin == "human":
            raise ValueError("a person cannot sit the exam; use `cogsuite play`")
        if not isinstance(policy, NumericPolicy):
            return
        features = self.game.encoding(item.episode.config).features
        if policy.encoding.features != features:
            raise ValueError("it was made for settings with other features than this section's")
        if features != self.game.encoding(self.game.config()).features:
            try:  # a user's class loads under any settings, but its weights have one shape
                policy.move(item.episode.view(item.seat), 0)
            except Exception as error:
                fault = f"it fails on this section's features ({summary(error)})"
                raise ValueError(fault) from error

    def places(self, judge: Judge) -> list[int]:
        """Of the items that it can sit."""
        return [at for at, item in enumerate(self.items) if item.section not in judge.refused]

    def table(self, item: Item, judge: Judge | None = None) -> _Ballot:
        """With no judge, the caller decides that seat."""
        episode = item.episode.fork()
        policies: list[AnyPolicy | None] = [item.players[role] for role in episode.roles]
        policies[item.seat] = judge and judge.seated(item)
        episode.names = self._names(item, judge.name if judge else "exam")
        table = _Ballot(episode, policies, wording=self.wording, turn_seconds=self.turn_seconds)
        table.judges_seat = item.seat
        briefing, wording = item.briefing * self.briefed, self.wording.variant
        table.question = lambda view: self.exam.question(view, briefing, wording)
        return table

    def episode_name(self, judge: int, item: Item) -> str:
        """Made of numbers alone, so that no name can lead out of a folder."""
        return f"p{judge}-s{self.sections.index(item.section)}-seed{item.episode.seed}"

    def replay(self, judge: str, mark: Mark) -> Json:
        """The item's game, ended with the move that the judge made."""
        table, seat = self.table(mark.item), mark.item.seat
        table.episode.names = self._names(mark.item, judge)
        table.decision(seat).take(Answer(mark.response.move), mark.response.origin, retry=False)
        table.play_turn()
        return table.episode.replay()

    def _names(self, item: Item, judge: str) -> tuple[str, ...]:
        return tuple(judge if seat == item.seat else "exam" for seat in range(self.game.seats))

    def sit(
        self,
        judge: Judge,
        runner: Runner | None = None,
        number: int = 0,
        marks: dict[int, Mark] | None = None,
        keep: Callable[[int, Mark], object] = lambda place, mark: None,
    ) -> MarkedPaper:
        """The run's judge of that `number` answers the items that `marks` lacks, by place.

        If calls fail or the cap stops them, the paper has a `failure` and the other marks.
        """
        runner, marks, failure = runner or Runner(), {} if marks is None else marks, ""
        places = [place for place in self.places(judge) if place not in marks]
        try:
            with closing(runner.play(_Sitting(self, judge, number), places, list)) as bundles:
                for ((place, mark),) in bundles:
                    marks[place] = mark
                    keep(place, mark)
                    runner.progress(1)
        except FailedCalls as error:
            failure = str(error)
        in_order = [marks[place] for place in sorted(marks)]
        return MarkedPaper(judge.name, in_order, failure, judge.refused)


@dataclass
class _Sitting(Games[int, tuple[int, Mark]]):
    """One judge's items, by their places in the paper."""

    paper: Paper
    judge: Judge
    number: int

    @property
    def policies(self) -> list[AnyPolicy]:
        return [self.judge.seated(self.paper.items[self.paper.places(self.judge)[0]])]

    @property
    def calls_models(self) -> bool:
        """A script's answers have rows too, so that they can be set beside a model's."""
        return True

    def is_logged(self, decision: Decision) -> bool:
        return isinstance(table := decision.table, _Ballot) and decision.seat == table.judges_seat

    def deal(self, job: int) -> Table:
        return self.paper.table(self.paper.items[job], self.judge)

    def kind(self, job: int) -> str:
        return self.paper.items[job].section

    def result(self, job: int, table: Table) -> tuple[int, Mark]:
        (decision,) = filter(self.is_logged, table.history)
        return job, Mark.of(self.paper.exam, self.paper.items[job], decision)

    def about(self, job: int, decision: Decision, attempt: Attempt) -> Json:
        """Only an item's last attempt is marked. Any before it is a call that failed."""
        exam, item = self.paper.exam, self.paper.items[job]
        mark = Mark.of(exam, item, decision)
        marked = answer_of(exam, mark) | mark.figures
        if attempt is not decision.attempts[-1] or decision.failed_call:
            marked = dict.fromkeys(marked)
        names = {
            "episode": self.paper.episode_name(self.number, item),
            "scored_policy": self.judge.name,
        }
        return names | {"table": None} | facts_of(exam, item) | marked
