"""A scripted teacher as a corpus needs it: nothing that it concludes reaches a later prompt."""

from typing import Any

from cogsuite.core.episode import Move
from cogsuite.core.game import Game
from cogsuite.feedback.conclusions import without_conclusions
from cogsuite.language.wording import Wording
from cogsuite.policies.policy import Answer, Policy, Reply


class DiscreetTeacher(Policy):
    """With `shows_working`, its steps are the answer's thinking."""

    def __init__(self, teacher: Policy, game: Game, shows_working: bool) -> None:
        self.teacher, self.game, self.shows_working = teacher, game, shows_working
        self.origin = teacher.origin

    def move(self, view: Any, luck: int) -> Reply:
        return self.respond(view, luck, Wording()).reply or ""

    def respond(self, view: Any, luck: int, wording: Wording) -> Answer:
        answer = self.teacher.respond(view, luck, wording)
        if isinstance(move := answer.reply, Move):
            answer.thinking = self.teacher.working(view, move) if self.shows_working else ""
            answer.reply = without_conclusions(self.game, view, move)
        return answer
