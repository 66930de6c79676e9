"""Does training on mixed wordings help under wordings never seen? One controlled run."""

import dataclasses
import itertools
import sys
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np

from cogsuite.base.files import read_json, to_json, write_text
from cogsuite.base.seeds import successive
from cogsuite.core.config import Config
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.evaluation import Evaluation
from cogsuite.evaluation.intervals import clustered_share, estimate, share
from cogsuite.evaluation.matches import play_matches
from cogsuite.evaluation.scoresheet import Match, Scoresheet
from cogsuite.evaluation.unusable import FIRST_RULE, USUAL_RULE, OnInvalid, resumed_rule
from cogsuite.language.wording import HELD_OUT_WORDINGS, Wording
from cogsuite.play.decision import MAX_ATTEMPTS
from cogsuite.play.others import load_others
from cogsuite.policies.contents import contents_of, file_digest
from cogsuite.policies.names import make_policy
from cogsuite.runs.folder import RunFolder
from cogsuite.runs.plan import CONTENTS, without_source
from cogsuite.runs.runner import Runner
from cogsuite.runs.source import Source
from cogsuite.runs.workers import in_order
from cogsuite.training.local_model import share_cores
from cogsuite.training.sft import sft_trainer
from export.corpus import write_corpus
from export.posttrain import CorpusPlan

UNTRAINED = "untrained"
ARMS = ("canonical", "mixed", UNTRAINED)
TURN_SECONDS = 86_400.0  # a slow machine must not stop the run
_PLAYS = list(itertools.product(ARMS, HELD_OUT_WORDINGS))
_OWN = ("model", "games", "steps", "batch", "learning_rate", "episodes", "max_tokens", "seed")


@dataclasses.dataclass(frozen=True)
class Comparison:
    """What all arms share."""

    game: Game
    config: Config
    source: Source
    variant: str
    model: str
    role: str
    teacher: str
    others: str | Sequence[str]
    strategy: str
    games: int  # exported for each corpus
    steps: int
    batch: int
    learning_rate: float
    episodes: int  # played under each held-out wording
    max_tokens: int
    seed: int
    on_invalid: OnInvalid | None = None

    def corpus(self, selection: str) -> CorpusPlan:
        return CorpusPlan(
            self.game,
            self.config,
            self.source,
            self.games,
            self.teacher,
            self.variant,
            first_seed=self.seed + 1,
            selection=selection,
            prompt_seed=0,
            strategy=self.strategy,
            roles=(self.role,),
            others=self.others,
        )

    def settings(self) -> Json:
        found = self.corpus("canonical").describe() | {key: getattr(self, key) for key in _OWN}
        del found["prompt_selection"], found["schema_version"]
        return found | {"roles": [self.role], "on_invalid": self.on_invalid or USUAL_RULE}

    def train(self, arm: Path, processes: int) -> None:
        if processes > 1:
            share_cores(processes)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=arm) as name:
            draft = Path(name, "model")
            trainer = sft_trainer(
                arm / "corpus",
                self.model,
                draft,
                max_steps=self.steps,
                per_device_train_batch_size=1,
                gradient_accumulation_steps=self.batch,
                learning_rate=self.learning_rate,
                seed=self.seed,
                save_strategy="no",
            )
            with redirect_stdout(sys.stderr):  # stdout is for the report
                trainer.train()
            trainer.save_model()
            trainer.save_state()
            draft.rename(arm / "model")

    def play(self, arm: str, model: str | Path, wording: str, runner: Runner) -> Json:
        game, config = self.game, self.config
        evaluation = Evaluation(
            game,
            config,
            game.roles.index(self.role),
            load_others(self.others, game, config),
            Wording.choose(wording, split="validation"),
            self.strategy,
            TURN_SECONDS,
            on_invalid=self.on_invalid,
        )
        policy = make_policy(f"hf:{model}?max_tokens={self.max_tokens}", game, config)
        lineup = dataclasses.replace(evaluation.lineup(policy), run_name=f"{arm}-{wording}-")
        sheet = Scoresheet([Match()], self.episodes)
        seeds = successive(self.seed, self.episodes, "validation")
        play_matches({Match(): lineup}, seeds, sheet, runner)
        outcomes = sheet.of_policy(0)
        row = {"arm": arm, "wording": wording, **evaluation.summary(outcomes)}
        return row | {"scores": outcomes.scores.tolist()}


class ComparisonFolder(RunFolder):
    """Each finished stage is a file or a folder under its arm's name, so a stopped run resumes."""

    format, first_record = "cogsuite.comparison.v1", "settings.json"

    def __init__(self, path: Path, comparison: Comparison, *, new_source: bool = False) -> None:
        super().__init__(path, comparison.source._asdict(), new_source=new_source)
        self.comparison, self.policies = comparison, comparison.corpus("canonical").policies
        weights = sorted(filter(Path.is_file, Path(comparison.model).expanduser().glob("*")))
        self._contents = [*contents_of(*self.policies), *map(file_digest, weights)]

    @property
    def total(self) -> int:
        return len(_PLAYS) * self.comparison.episodes

    @property
    def finished(self) -> int:
        return sum(self._played(*each).exists() for each in _PLAYS) * self.comparison.episodes

    def describe(self) -> Json:
        return without_source(self.comparison.settings()) | {CONTENTS: self._contents}

    def _completed(self, stored: Json) -> Json:
        settings = self.comparison.config.completed(stored.get("settings"))
        rule = resumed_rule(self.comparison.on_invalid, stored)
        self.comparison = dataclasses.replace(self.comparison, on_invalid=rule)
        return FIRST_RULE | {CONTENTS: []} | stored | {"settings": settings}

    def run(self, runner: Runner, processes: int = 1) -> Json:
        """Returns the report. `processes` is how many models may be trained at once."""
        comparison = self.comparison
        unplayed = [each for each in _PLAYS if not self._played(*each).exists()]
        arms = [self.path / arm for arm in dict(unplayed) if arm != UNTRAINED]
        for arm in arms:
            if not (arm / "corpus").exists():
                plan = comparison.corpus(arm.name)
                games = itertools.chain.from_iterable(runner.play(plan, plan.jobs(), list))
                in_turn = sorted(games, key=lambda game: game.run["seed"])
                write_corpus(arm / "corpus", plan.describe(), in_turn)
        untrained = [arm for arm in arms if not (arm / "model").exists()]
        processes = max(1, min(processes, len(untrained)))
        list(in_order(partial(comparison.train, processes=processes), untrained, processes))
        for name, wording in unplayed:
            model = comparison.model if name == UNTRAINED else self.path / name / "model"
            write_text(
                self._played(name, wording), to_json(comparison.play(name, model, wording, runner))
            )
        write_text(self.path / "report.json", to_json(report := self._report()))
        return report

    def _report(self) -> Json:
        rows = [read_json(self._played(*each)) for each in _PLAYS]
        # A seed's games under both wordings share a deal, so they count as one.
        scores = {
            arm: np.mean([row["scores"] for row in rows if row["arm"] == arm], axis=0)
            for arm in ARMS
        }
        rated = self.comparison.game.rating.scale
        scale = rated and rated.of_difference
        return {
            "settings": self.comparison.settings() | {"format": self.format},
            "rows": [row | _shares(row) for row in rows],
            "differences": [
                {
                    "arm": arm,
                    "minus": other,
                    **estimate(scores[arm] - scores[other], scale).to_json(),
                }
                for arm, other in itertools.combinations(ARMS, 2)
            ],
        }

    def _played(self, arm: str, wording: str) -> Path:
        return self.path / arm / f"{wording}.json"


def _shares(row: Json) -> Json:
    replies = row["moves"] + row["retries"] - row["failed_calls"]
    most_in_a_game = MAX_ATTEMPTS * row["moves"] / row["episodes"]
    return {
        "valid_replies": clustered_share(replies - row["invalid_replies"], replies, most_in_a_game),
        "completed_games": share(round(row["completion"] * row["episodes"]), row["episodes"]),
    }
