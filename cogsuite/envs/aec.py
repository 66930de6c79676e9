"""The parallel env, one seat at a time. No seat sees a move until the turn is resolved."""

from typing import Any

from pettingzoo.utils.conversions import parallel_to_aec_wrapper

from cogsuite.envs.options import not_running
from cogsuite.envs.parallel import GameEnv


class AecEnv(parallel_to_aec_wrapper[str, Any, Any]):
    """It refuses a bad action at once; PettingZoo's own would fail at the turn's last seat."""

    env: GameEnv

    def step(self, action: Any) -> None:
        if not getattr(self, "agents", None):
            raise not_running(hasattr(self, "agents"))
        agent = self.agent_selection
        if not self.terminations[agent]:
            self.env.check_action(agent, action)
        elif action is not None:
            raise RuntimeError(f"the game is over, so {agent}'s action must be None; then reset()")
        super().step(action)

    def prompt_template(self, agent: str) -> dict[str, Any]:
        template: dict[str, Any] = self.env.prompt_template(agent)  # type: ignore[attr-defined]
        return template
