"""An audit on disk. Its paid work is its replies, from which a rerun solves the table again."""

from pathlib import Path

from cogsuite.base.files import write_text
from cogsuite.core.episode import Json
from cogsuite.evaluation.audit.attacks import SEARCHED_GAMES, best_attacks, replay_of
from cogsuite.evaluation.audit.plan import Audited, AuditPlan
from cogsuite.evaluation.pages import write_page
from cogsuite.runs.folder import RunFolder
from cogsuite.runs.plan import described
from cogsuite.viewer import replay_page


class AuditFolder(RunFolder):
    format, noun, units = "cogsuite.audit.v1", "audit", "views to ask about"

    def __init__(
        self, path: Path, plan: AuditPlan, source: Json | None = None, *, new_source: bool = False
    ) -> None:
        super().__init__(path, source, new_source=new_source)
        self.plan = plan

    @property
    def total(self) -> int:
        return self.plan.calls

    @property
    def finished(self) -> int:
        return min(len(self.calls.first_uses), self.total)

    def describe(self) -> Json:
        plan = self.plan
        return {
            "game": plan.game.name,
            "version": plan.game.version,
            "settings": plan.config.model_dump(),
            "policies": list(map(described, plan.by_role)),
            "bank": plan.game.bank.name,
            "wording": plan.wording._asdict(),
        }

    def publish(self, audited: Audited) -> None:
        """Writes results.json, report.html, and a replay of each attack on that page."""
        game, attacks = self.plan.game, {}
        for role in (key for key in audited.tables if key is not None and game.audit):
            rows = attacks[game.roles[role]] = list[Json]()
            for attack in best_attacks(audited.tables, role):
                page = f"replays/r{role}-seed{attack.seed}.html"
                write_text(
                    self.path / page, replay_page(replay_of(audited.tables, role, attack.seed))
                )
                rows.append(attack._asdict() | {"page": page})
        results = audited.results | {"attacks": attacks}
        self.write_results(self.header | results)
        template = "evaluation/audit/report.html"
        write_page(self.path / "report.html", template, found=results, searched=SEARCHED_GAMES)

    def _completed(self, stored: Json) -> Json:
        return stored | {"settings": self.plan.config.completed(stored.get("settings"))}
