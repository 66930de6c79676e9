"""An arena's run on disk, and the playing of whichever games it still lacks."""

from pathlib import Path

from cogsuite.arena.plan import Plan
from cogsuite.core.episode import Json
from cogsuite.evaluation import Evaluation
from cogsuite.evaluation.matches import Lineup, play_matches
from cogsuite.evaluation.scoresheet import Match, ScoredFolder, Scoresheet
from cogsuite.evaluation.unusable import FIRST_RULE, resumed_rule
from cogsuite.language.wording import Wording
from cogsuite.runs.runner import Runner


class Folder(ScoredFolder):
    format, noun = "cogsuite.arena.v1", "arena"

    def __init__(
        self, path: Path, plan: Plan, source: Json | None = None, *, new_source: bool = False
    ) -> None:
        super().__init__(path, source, new_source=new_source)
        self.plan, self.sheet = plan, Scoresheet(set(plan.matches), plan.games)

    def describe(self) -> Json:
        return self.plan.model_dump()

    def _completed(self, stored: Json) -> Json:
        tables = stored["tables"] if isinstance(stored.get("tables"), list) else []
        plan = self.plan.keeping_tables([x.get("name") for x in tables if isinstance(x, dict)])
        self.plan = plan.model_copy(update={"on_invalid": resumed_rule(plan.on_invalid, stored)})
        self.sheet = Scoresheet(set(plan.matches), plan.games)
        completed = {"settings": plan.configure()[1].completed(stored.get("settings"))}
        seconds = stored.get("turn_seconds")
        if (
            isinstance(seconds, float | int) and seconds < plan.turn_seconds
        ):  # more changes no score
            completed["turn_seconds"] = self.describe()["turn_seconds"]
        return FIRST_RULE | stored | completed


def play(folder: Folder, runner: Runner | None = None) -> None:
    """If failed calls spoil any games, the others are kept and this raises FailedCalls."""
    plan = folder.plan
    lineups = {match: _lineup(plan, match) for match in plan.matches}
    play_matches(lineups, plan.seeds, folder.sheet, runner or Runner(folder), folder, plan.replays)


def _lineup(plan: Plan, match: Match) -> Lineup:
    (game, config), table = plan.configure(), plan.tables[match.table]
    role = game.roles.index(plan.roles[match.role])
    words = Wording(**plan.wording), plan.strategy, plan.turn_seconds
    evaluation = Evaluation(game, config, role, table.loaded, *words, on_invalid=plan.on_invalid)
    return evaluation.lineup(plan.policies[match.policy].loaded, table.name)
