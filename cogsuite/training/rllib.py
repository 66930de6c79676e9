"""Any game for RLlib's PPO, with masks and one policy for each role."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, cast

import pettingzoo
from gymnasium.spaces import MultiDiscrete

from cogsuite.base.errors import needs_extra
from cogsuite.core.episode import Json
from cogsuite.core.registry import load_game
from cogsuite.envs.parallel import ParallelGameEnv

with needs_extra("ray"):
    import torch
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.columns import Columns
    from ray.rllib.core.distribution.torch.torch_distribution import TorchMultiCategorical
    from ray.rllib.core.rl_module.apis import ValueFunctionAPI
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec
    from ray.rllib.core.rl_module.torch import TorchRLModule
    from ray.rllib.env.multi_agent_env import MultiAgentEnv

SEEDS_A_RUNNER = 2**32
_NEVER = -1e9  # finite, so that a masked choice adds 0 and not NaN to the entropy


def ppo_config(game: str, *, seed: int = 0, **arguments: Any) -> PPOConfig:
    """To refine and build. `arguments` are `parallel_env`'s; games are from the training split.

    It always has a seed. Without one, RLlib's pre-check leaves every env on the same games.
    """
    env_config = {"game": game, "split": "train", **arguments}
    env = RoleEnv(env_config).env  # bad arguments are refused here, and not inside an actor
    model = {"hidden": (128, 128), "prior": env.options.encoding.prior}
    config: PPOConfig = (
        PPOConfig()
        # The pre-check ignores masks, so a strict env would fail it.
        .environment(RoleEnv, env_config=env_config, disable_env_checking=env.options.strict)
        .multi_agent(policies=set(env.game.roles), policy_mapping_fn=role_of)
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule, model_config=model))
        .training(gamma=1.0)
        .debugging(seed=seed)
    )
    return config


def role_of(agent: Any, *_: Any, **__: Any) -> str:
    return str(agent).rpartition("_")[0]


class RoleEnv(MultiAgentEnv):
    """Agents are named for roles, as in `juror_2`, and each sits wherever the seed deals its role.

    `config` holds `game` and any arguments of `parallel_env`.
    """

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        arguments = dict(config)
        game = load_game(arguments.pop("game"))
        self.env = cast(ParallelGameEnv, pettingzoo.make("parallel", game.env_id, **arguments))
        if self.env.options.language:
            raise ValueError("RLlib's policies play in numbers; leave out mode='language'")
        # RLlib seeds runner r's env i with seed + r + i, which would repeat games across runners.
        self._offset = (getattr(config, "worker_index", None) or 0) * SEEDS_A_RUNNER
        roles = sorted(self.env.options.episode(0).roles)
        self._in_role_order = [
            f"{game.roles[role]}_{roles[:place].count(role)}" for place, role in enumerate(roles)
        ]
        self.possible_agents, self.agents = [*self._in_role_order], [*self._in_role_order]
        self.observation_spaces = {a: self.env.options.observation_space() for a in self.agents}
        # The stock space, so that loading a checkpoint's spaces needs nothing of ours.
        self.action_spaces = {a: MultiDiscrete(self.env.options.encoding.nvec) for a in self.agents}
        self.players: dict[Any, str] = {}  # by agent, in this game

    def reset(self, *, seed: int | None = None, options: Json | None = None) -> Any:
        observed, infos = self.env.reset(None if seed is None else seed + self._offset, options)
        roles = dict(zip(self.env.agents, self.env.episode.roles, strict=True))
        players = sorted(roles, key=roles.__getitem__)
        self.players = dict(zip(self._in_role_order, players, strict=True))
        return self._by_agent(observed), self._by_agent(infos)

    def step(self, action_dict: Mapping[Any, Any]) -> Any:
        step = self.env.step({self.players[agent]: each for agent, each in action_dict.items()})
        observed, rewards, ended, cut, infos = map(self._by_agent, step)
        return (
            observed,
            rewards,
            ended | {"__all__": all(ended.values())},
            cut | {"__all__": False},
            infos,
        )

    def render(self) -> Any:
        return self.env.render()

    def _by_agent(self, by_player: Mapping[str, Any]) -> Json:
        return {agent: by_player[player] for agent, player in self.players.items()}


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """An actor that obeys the mask, and a critic. `model_config` has `hidden` and `prior`."""

    def setup(self) -> None:
        spaces: Any = self.observation_space, self.action_space
        model: Any = self.model_config
        widths, heads = (*spaces[0]["observation"].shape, *model["hidden"]), spaces[1].nvec.tolist()
        self.actor, self.critic = _perceptron(*widths, sum(heads)), _perceptron(*widths, 1)
        with torch.no_grad():
            self.actor[-1].get_parameter("bias").copy_(torch.tensor(model["prior"]))
        distribution: Any = TorchMultiCategorical
        self.action_dist_cls = distribution.get_partial_dist_cls(input_lens=heads)

    def _forward(self, batch: Json, **_: Any) -> Json:
        observed = batch[Columns.OBS]
        logits = self.actor(observed["observation"])
        return {
            Columns.ACTION_DIST_INPUTS: logits.masked_fill(observed["action_mask"] == 0, _NEVER)
        }

    def compute_values(self, batch: Json, embeddings: Any = None) -> Any:
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(-1)


def _perceptron(*widths: int) -> torch.nn.Sequential:
    layers = [(torch.nn.Linear(*pair), torch.nn.Tanh()) for pair in pairwise(widths)]
    return torch.nn.Sequential(*[each for layer in layers for each in layer][:-1])
