"""An arena's run on disk, and the playing of whichever games it still lacks."""

from pathlib import Path

from cogsuite.arena.plan import Plan
from cogsuite.core.episode import Json
from cogsuite.evaluation import Evaluation
from cogsuite.evaluation.matches import Lineup, play_matches
from cogsuite.evaluation.scoresheet import Match, ScoredFolder, Scoresheet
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
        self.plan = self.plan.keeping_tables([x.get("name") for x in tables if isinstance(x, dict)])
        self.sheet = Scoresheet(set(self.plan.matches), self.plan.games)
        return stored | {"settings": self.plan.configure()[1].completed(stored.get("settings"))}


def play(folder: Folder, runner: Runner | None = None) -> None:
    """If failed calls spoil any games, the others are kept and this raises FailedCalls."""
    plan = folder.plan
    lineups = {match: _lineup(plan, match) for match in plan.matches}
    play_matches(lineups, plan.seeds, folder.sheet, runner or Runner(folder), folder, plan.replays)


def _lineup(plan: Plan, match: Match) -> Lineup:
    (game, config), table = plan.configure(), plan.tables[match.table]
    role = game.roles.index(plan.roles[match.role])
    words = Wording(**plan.wording), plan.strategy, plan.turn_seconds
    evaluation = Evaluation(game, config, role, table.loaded, *words)
    return evaluation.lineup(plan.policies[match.policy].loaded, table.name)
