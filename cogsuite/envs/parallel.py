"""Every seat of one game, as a PettingZoo parallel env."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import Space
from pettingzoo import ParallelEnv

from cogsuite.batch import Batch
from cogsuite.envs import spaces
from cogsuite.envs.options import RENDER_MODES, Options, final_infos, not_running, reply_info
from cogsuite.episode import AnyEpisode, Json, default_names
from cogsuite.errors import IllegalMove, brief, check_choice
from cogsuite.kernel import Array
from cogsuite.policy import Answer
from cogsuite.table import Decision, Table
from cogsuite.wording import Wording

Step: TypeAlias = tuple[Json, dict[str, float], dict[str, bool], dict[str, bool], dict[str, Json]]


class GameEnv(ParallelEnv[str, Any, Any], ABC):
    """All seats stay in `agents` to the end. One with no move to make may be left out of a step."""

    def __init__(self, options: Options) -> None:
        self.options, self.game, self.render_mode = options, options.game, options.render_mode
        self.metadata = {
            "name": f"{self.game.name}_v{self.game.version}",
            "render_modes": RENDER_MODES,
            "is_parallelizable": True,
        }
        self.possible_agents = [f"player_{seat}" for seat in range(self.game.seats)]
        self.agents = []
        self.observation_spaces = {a: options.observation_space() for a in self.possible_agents}
        self.action_spaces = {agent: options.action_space() for agent in self.possible_agents}
        self.state_space = spaces.state_space(options.encoding)
        self._names = default_names(self.game.seats)
        self._state: Array | None = None

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Json, dict[str, Json]]:
        wording = self.options.wording_for(options)
        self._state = self._start(self.options.seeds.one(seed), wording)
        self.agents = self.possible_agents.copy()
        if self.render_mode == "human":
            self.render()
        # TorchRL and SuperSuit both misread anything in a reset's infos.
        return self._observe(), {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, Any]) -> Step:
        state, agents = self._state, self.agents
        if state is None or not agents:
            raise not_running(state is not None)
        infos = self._play(self._by_seat(actions, state))
        done = bool(state["done"][0])
        if done:
            results = self.game.episode.results_of(state, self._names)
            for info, final in zip(
                infos, final_infos(self.game, state, self._counts()), strict=True
            ):
                info.update(final, results=results)
            self.agents = []
        if self.render_mode == "human":
            self.render()
        return (
            self._observe(),
            dict(zip(agents, state["reward"][0].tolist(), strict=True)),
            dict.fromkeys(agents, done),
            dict.fromkeys(agents, False),
            dict(zip(agents, infos, strict=True)),
        )

    def state(self) -> Array:
        """Everything, the secrets included, for a centralised critic."""
        if self._state is None:
            raise not_running(False)
        states = np.empty((1, self.options.encoding.state_size), np.float32)
        self.game.kernels.reveal(self._state, states)
        return states.reshape(-1)

    def render(self) -> str | None:
        return self.options.render(self.episode)

    @property
    def episode(self) -> AnyEpisode:
        """A copy of the game so far, for its results, its replay or a fork."""
        if self._state is None:
            raise not_running(False)
        return self._episode()

    def _by_seat(self, actions: Mapping[str, Any], state: Array) -> list[Any]:
        if not isinstance(actions, Mapping):
            raise ValueError(f"step takes a dict from agent to action, not {brief(actions)}")
        if actions.keys() == self.action_spaces.keys():
            return [actions[agent] for agent in self.agents]
        for agent in actions:
            check_choice("agent", agent, self.agents)
        for agent, pending in zip(self.agents, state["pending"][0], strict=True):
            if pending and agent not in actions:
                raise ValueError(f"the action of {agent} is missing; it has to move this turn")
        return [actions.get(agent, self._idle_action()) for agent in self.agents]

    @abstractmethod
    def check_action(self, agent: str, action: Any) -> None:
        """Raises what `step` would raise for this action, and changes nothing."""

    @abstractmethod
    def _start(self, seed: int, wording: Wording) -> Array:
        """Returns the array of one state record, which later turns change in place."""

    @abstractmethod
    def _observe(self) -> Json: ...

    @abstractmethod
    def _play(self, actions: list[Any]) -> list[Json]: ...

    @abstractmethod
    def _idle_action(self) -> Any: ...

    @abstractmethod
    def _counts(self) -> Sequence[Mapping[str, int]]: ...

    @abstractmethod
    def _episode(self) -> AnyEpisode: ...


class NumericEnv(GameEnv):
    """It steps the bare record, and makes the episode's words only when they are asked for."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._batch = Batch(self.game, options.config, 1)
        self._played: list[Array] = []
        self._masked = [0] * self.game.seats

    def check_action(self, agent: str, action: Any) -> None:
        checked = self.options.encoding.checked(action, name=f"{agent}'s action")
        if self.options.strict:
            self._batch.refuse_masked(checked, np.array([self.possible_agents.index(agent)]))

    def _start(self, seed: int, wording: Wording) -> Array:
        self._batch.start(np.array([seed]))
        self._played, self._masked = [], [0] * self.game.seats
        return self._batch.games

    def _observe(self) -> Json:
        features, masks = self._batch.observe().values()
        return {
            agent: {"observation": features[0, seat], "action_mask": masks[0, seat]}
            for seat, agent in enumerate(self.possible_agents)
        }

    def _play(self, actions: list[Any]) -> list[Json]:
        encoding = self.options.encoding
        try:
            table = encoding.checked([actions], (1, len(actions)))
        except ValueError:
            # One at a time, to name the agent at fault or to accept a mix of integer types.
            named = zip(self.agents, actions, strict=True)
            table = np.array([[encoding.checked(a, name=f"{who}'s action") for who, a in named]])
        if self.options.strict:
            self._batch.refuse_masked(table)
        masked = self._batch.play(table)[0].tolist()
        self._played.append(table)  # legalised in place
        self._masked = [count + flag for count, flag in zip(self._masked, masked, strict=True)]
        return [{"masked": True} if flag else {} for flag in masked]

    def _idle_action(self) -> Any:
        return np.zeros_like(self.options.encoding.nvec)

    def _counts(self) -> Sequence[Mapping[str, int]]:
        return [{"masked_actions": count} for count in self._masked]

    def _episode(self) -> AnyEpisode:
        episode = self.options.episode(int(self._batch.games["seed"][0]))
        for (actions,) in self._played:
            views = map(episode.view, episode.pending)
            episode.play({view.seat: self.game.decode(view, actions[view.seat]) for view in views})
        return episode


class LanguageEnv(GameEnv):
    """An action is a reply's text. The env cannot ask again, so a bad one plays the fallback."""

    _table: Table
    _decisions: list[Decision]

    def prompt_template(self, agent: str) -> Json:
        """The private metadata of the agent's latest prompt."""
        if self._state is None:
            raise not_running(False)
        check_choice("agent", agent, self.possible_agents)
        return self._decisions[self.possible_agents.index(agent)].first_prompt.template

    def check_action(self, agent: str, action: Any) -> None:
        seat = self.possible_agents.index(agent)
        if seat in self._table.episode.pending:
            self._check_reply(seat, action)

    def _check_reply(self, seat: int, reply: Any) -> None:
        if not isinstance(reply, str):
            raise ValueError(f"{self.agents[seat]}'s action must be text, not {brief(reply)}")
        if self.options.strict:
            try:
                self.game.parse_reply(reply, self._decisions[seat].view)
            except IllegalMove as error:
                raise IllegalMove(f"{self.agents[seat]}: {error}") from None

    def _start(self, seed: int, wording: Wording) -> Array:
        strategies = [self.options.strategy] * self.game.seats
        self._table = Table(self.options.episode(seed), wording=wording, strategies=strategies)
        return self._table.episode.state

    def _observe(self) -> Json:
        self._decisions = [Decision(self._table, seat) for seat in range(self.game.seats)]
        prompts = (decision.first_prompt for decision in self._decisions)
        return {
            agent: {"system": prompt.system, "user": prompt.user}
            for agent, prompt in zip(self.possible_agents, prompts, strict=True)
        }

    def _play(self, actions: list[Any]) -> list[Json]:
        decided = {seat: self._decisions[seat] for seat in self._table.episode.pending}
        for seat in decided:
            self._check_reply(seat, actions[seat])
        for seat, decision in decided.items():
            decision.take(Answer(actions[seat]), "model", retry=False)
        self._table.play_turn(decided)
        return [reply_info(each) if each.attempts else {} for each in self._decisions]

    def _idle_action(self) -> Any:
        return ""

    def _counts(self) -> Sequence[Mapping[str, int]]:
        return [self._table.conduct(seat) for seat in range(self.game.seats)]

    def _episode(self) -> AnyEpisode:
        return self._table.episode.fork()
