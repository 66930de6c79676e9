"""Does training on mixed wordings help under wordings never seen? One controlled run."""

import dataclasses
import itertools
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from cogsuite.base.files import locked, read_json, to_json, write_text
from cogsuite.base.seeds import successive
from cogsuite.core.config import Config
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.evaluation import Evaluation
from cogsuite.evaluation.intervals import estimate, share
from cogsuite.language.wording import HELD_OUT_WORDINGS, Wording
from cogsuite.play.seating import policies_by_role
from cogsuite.policies.names import make_policy
from cogsuite.runs.source import Source
from cogsuite.runs.workers import in_order
from cogsuite.training.local_model import share_cores
from cogsuite.training.sft import sft_trainer
from export.corpus import write_corpus
from export.posttrain import CorpusPlan

FORMAT = "cogsuite.comparison.v1"
UNTRAINED = "untrained"
ARMS = ("canonical", "mixed", UNTRAINED)
TURN_SECONDS = 86_400.0  # a slow machine must not show up as fallbacks


@dataclasses.dataclass(frozen=True)
class Comparison:
    """What all arms share. Each finished stage stays in `out`, so a stopped run resumes."""

    out: Path
    game: Game
    config: Config
    source: Source
    variant: str
    model: str
    role: str
    teacher: str
    others: str
    strategy: str
    games: int  # exported for each corpus
    steps: int
    batch: int
    learning_rate: float
    episodes: int  # played under each held-out wording
    max_tokens: int
    seed: int
    workers: int = 1

    def run(self, say: Callable[[str], object] = str) -> Json:
        with locked(self.out, f"another run is using {self.out}; wait for it to finish"):
            return self._run(say)

    def _run(self, say: Callable[[str], object]) -> Json:
        settings = self._agree()
        rows, scores = [], {}
        for arm, played in zip(ARMS, in_order(self._arm, ARMS, self.workers), strict=True):
            say(f"The {arm} model has played")
            scores[arm] = np.mean([row["scores"] for row in played], axis=0)
            rows += [row | _shares(row) for row in played]
        # A seed's games under both wordings share a deal, so they count as one.
        scale = self.game.rating.scale and self.game.rating.scale.of_difference
        differences = [
            {"arm": arm, "minus": other, **estimate(scores[arm] - scores[other], scale).to_json()}
            for arm, other in itertools.combinations(ARMS, 2)
        ]
        report = {"settings": settings, "rows": rows, "differences": differences}
        write_text(self.out / "report.json", to_json(report))
        return report

    def _agree(self) -> Json:
        own = (
            "model",
            "games",
            "steps",
            "batch",
            "learning_rate",
            "episodes",
            "max_tokens",
            "seed",
        )
        settings = self._plan("canonical").describe() | {key: getattr(self, key) for key in own}
        del settings["prompt_selection"], settings["schema_version"]
        settings |= {"format": FORMAT, "roles": [self.role]}
        path = self.out / "settings.json"
        if path.exists():
            before = read_json(path)
            before["settings"] = self.config.completed(before.get("settings"))
            if changed := [key for key in settings if before.get(key) != settings[key]]:
                raise ValueError(f"{self.out} has another {', '.join(changed)}; name a new folder")
        elif any(not each.name.startswith(".") for each in self.out.iterdir()):
            raise ValueError(f"{self.out} holds other files; choose an empty folder")
        write_text(path, to_json(settings))
        return settings

    def _plan(self, selection: str) -> CorpusPlan:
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

    def _arm(self, arm: str) -> list[Json]:
        if self.workers > 1:
            share_cores(self.workers)
        model = self.model if arm == UNTRAINED else self._trained(arm)
        return [self._played(arm, model, wording) for wording in HELD_OUT_WORDINGS]

    def _trained(self, arm: str) -> str:
        corpus, model = self.out / arm / "corpus", self.out / arm / "model"
        if not corpus.exists():
            plan = self._plan(arm)
            write_corpus(corpus, plan.describe(), map(plan.play, plan.jobs()))
        if not model.exists():
            with tempfile.TemporaryDirectory(prefix=".draft-", dir=model.parent) as name:
                draft = Path(name, "model")
                trainer = sft_trainer(
                    corpus,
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
                draft.rename(model)
        return str(model)

    def _played(self, arm: str, model: str, wording: str) -> Json:
        path, game, config = self.out / arm / f"{wording}.json", self.game, self.config
        if not path.exists():
            evaluation = Evaluation(
                game,
                config,
                game.roles.index(self.role),
                policies_by_role(self.others, game, config),
                Wording.choose(wording, split="validation"),
                self.strategy,
                TURN_SECONDS,
            )
            policy = make_policy(f"hf:{model}?max_tokens={self.max_tokens}", game, config)
            outcomes = evaluation.run(policy, successive(self.seed, self.episodes, "validation"))
            row = {"arm": arm, "wording": wording, **evaluation.summary(outcomes)}
            write_text(path, to_json(row | {"scores": outcomes.scores.tolist()}))
        played: Json = read_json(path)
        return played


def _shares(row: Json) -> Json:
    replies = row["moves"] + row["retries"] - row["failed_calls"]
    return {
        "valid_replies": share(replies - row["invalid_replies"], replies),
        "completed_games": share(round(row["completion"] * row["episodes"]), row["episodes"]),
    }
