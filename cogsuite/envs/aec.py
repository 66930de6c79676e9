"""The parallel env, one seat at a time. No seat sees a move until the turn is resolved."""

import copy
from typing import Any

from pettingzoo.utils.conversions import parallel_to_aec_wrapper

from cogsuite.core.episode import AnyEpisode, Json
from cogsuite.envs.options import not_running
from cogsuite.envs.parallel import LanguageEnv, ParallelGameEnv


class AecEnv(parallel_to_aec_wrapper[str, Any, Any]):
    """It refuses a bad action at once; PettingZoo's own would fail at the turn's last seat."""

    env: ParallelGameEnv

    def step(self, action: Any) -> None:
        if not getattr(self, "agents", None):
            raise not_running(hasattr(self, "agents"))
        agent = self.agent_selection
        if not self.terminations[agent]:
            self.env.check_action(agent, action)
        elif action is not None:
            raise RuntimeError(f"the game is over, so {agent}'s action must be None; then reset()")
        # It is kept until the last seat has moved, and the caller may reuse its array.
        super().step(copy.deepcopy(action))
        self.env.agents = self.env.agents.copy()  # PettingZoo keeps that list as its order of play

    def observe(self, agent: str) -> Any:
        self._require_reset()
        self.env.seat_of(agent)
        # A copy, since it may be asked for again in this turn.
        return {key: copy.copy(part) for key, part in self._observations[agent].items()}

    def last(self, observe: bool = True) -> Any:
        self._require_reset()
        return super().last(observe)  # type: ignore[no-untyped-call]

    @property
    def episode(self) -> AnyEpisode:
        """A copy of the game as of the last whole turn."""
        return self.env.episode

    def prompt_template(self, agent: str) -> Json:
        if not isinstance(self.env, LanguageEnv):
            raise ValueError('a numeric env has no prompts; make it with mode="language"')
        return self.env.prompt_template(agent)

    def _require_reset(self) -> None:
        if not hasattr(self, "agent_selection"):
            raise not_running(False)
