"""Every seat of one game, as a PettingZoo parallel env."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from gymnasium import Space
from pettingzoo import ParallelEnv

from cogsuite.base.errors import IllegalMove, brief, check_choice
from cogsuite.core.episode import AnyEpisode, Json
from cogsuite.envs import spaces
from cogsuite.envs.options import RENDER_MODES, Options, final_infos, not_running, play_reply
from cogsuite.envs.rewards import Account
from cogsuite.kernels import Array
from cogsuite.language.wording import Wording
from cogsuite.play import seating
from cogsuite.play.batch import Batch
from cogsuite.play.table import Table

Step: TypeAlias = tuple[Json, dict[str, float], dict[str, bool], dict[str, bool], dict[str, Json]]
_INT8 = np.dtype(np.int8)


class ParallelGameEnv(ParallelEnv[str, Any, Any], ABC):
    """All seats stay in `agents` to the end. One with no move to make may be left out of a step."""

    def __init__(self, options: Options) -> None:
        self.options, self.game, self.render_mode = options, options.game, options.render_mode
        self.encoding = options.encoding
        self.metadata = {
            "name": f"{self.game.name}_v{self.game.version}",
            "render_modes": RENDER_MODES.copy(),
            "render_fps": 1,
            "is_parallelizable": True,
        }
        # By seat. The public lists are copies, since callers sort and shuffle them.
        self._seated = [f"player_{seat}" for seat in range(self.game.seats)]
        self.possible_agents, self.agents = self._seated.copy(), []
        self._running = False
        self._nobody = dict.fromkeys(self.possible_agents, False)
        self.observation_spaces = {a: options.observation_space() for a in self.possible_agents}
        self.action_spaces = {agent: options.action_space() for agent in self.possible_agents}
        self.state_space = spaces.state_space(options.encoding, options.dtype)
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
        self.agents, self._running = self._seated.copy(), True
        if self.render_mode == "human":
            self.render()
        # TorchRL and SuperSuit both misread anything in a reset's infos.
        return self._observe(), {agent: {} for agent in self._seated}

    def step(self, actions: dict[str, Any]) -> Step:
        state, agents = self._state, self._seated
        if state is None or not self._running:
            raise not_running(state is not None)
        noted = self._play(self._by_seat(actions, state))
        if state["done"].item():
            infos = dict(zip(agents, self._final_infos(state), strict=True))
            ended, self.agents, self._running = dict.fromkeys(agents, True), [], False
        else:
            infos, ended, self.agents = {}, self._nobody.copy(), agents.copy()
            for agent in agents:  # a comprehension costs a call
                infos[agent] = {}
        for seat in noted:
            infos[agents[seat]] |= noted[seat]
        if self.render_mode == "human":
            self.render()
        rewards = dict(zip(agents, state["reward"].tolist()[0]))  # noqa: B905, for its cost
        return self._observe(), rewards, ended, self._nobody.copy(), infos

    def state(self) -> Array:
        """Everything, the secrets included, for a centralised critic."""
        if self._state is None:
            raise not_running(False)
        return self.options.reveal(self._state)

    def render(self) -> str | Array | None:
        return self.options.render(self.episode)

    @property
    def episode(self) -> AnyEpisode:
        """A copy of the game so far, for its results, its replay or a fork."""
        if self._state is None:
            raise not_running(False)
        return self._episode()

    def seat_of(self, agent: str) -> int:
        check_choice("agent", agent, self._seated)
        return self._seated.index(agent)

    def _by_seat(self, actions: Mapping[str, Any], state: Array) -> list[Any]:
        if type(actions) is dict:
            if list(actions) == self._seated:
                return list(actions.values())
            if actions.keys() == self._nobody.keys():
                return [actions[agent] for agent in self._seated]
        elif not isinstance(actions, Mapping):
            raise ValueError(f"step takes a dict from agent to action, not {brief(actions)}")
        for agent in actions.keys() - self._seated:
            check_choice("agent", agent, self._seated)
        for agent, pending in zip(self._seated, state["pending"].tolist()[0], strict=True):
            if pending and agent not in actions:
                raise ValueError(f"the action of {agent} is missing; it has to move this turn")
        return [
            actions[agent] if agent in actions else self._idle_action() for agent in self._seated
        ]

    @abstractmethod
    def check_action(self, agent: str, action: Any) -> None:
        """Raises what `step` would raise for this action, and changes nothing."""

    @abstractmethod
    def _start(self, seed: int, wording: Wording) -> Array:
        """Returns the array of one state record, which later turns change in place."""

    @abstractmethod
    def _observe(self) -> Json: ...

    @abstractmethod
    def _play(self, actions: list[Any]) -> dict[int, Json]:
        """Returns the infos of the seats that have any."""

    @abstractmethod
    def _idle_action(self) -> Any: ...

    @abstractmethod
    def _final_infos(self, state: Array) -> list[Json]: ...

    @abstractmethod
    def _episode(self) -> AnyEpisode: ...


class NumericEnv(ParallelGameEnv):
    """It steps the bare record, and makes the episode's words only when they are asked for.

    A turn costs less than one Python call does, so this calls the kernels with no layer between.
    """

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._batch = Batch(self.game, options.config, 1, dtype=options.dtype)
        self._played: list[Array] = []
        self._masked = [0] * self.game.seats
        self._flags = np.zeros((1, self.game.seats), np.bool_)
        self._shapes = [each.shape for each in options.encoding.empty(1, self.game.seats).values()]
        self._rows = [(agent, (0, seat)) for seat, agent in enumerate(self._seated)]

    def check_action(self, agent: str, action: Any) -> None:
        checked = self.encoding.checked(action, name=f"{agent}'s action")
        if self.options.strict:
            self._batch.refuse_masked(checked, np.array([self.seat_of(agent)]))

    def _start(self, seed: int, wording: Wording) -> Array:
        batch = self._batch
        batch.kernels.start(batch.blank, batch.everyone, np.array([seed]), batch.games)
        self._played, self._masked = [], [0] * self.game.seats
        return batch.games

    def _observe(self) -> Json:
        batch = self._batch
        features, masks = np.empty(self._shapes[0], batch.dtype), np.empty(self._shapes[1], _INT8)
        batch.kernels.observe(batch.games, features, masks)
        observed = {}
        for agent, row in self._rows:
            observed[agent] = {"observation": features[row], "action_mask": masks[row]}
        return observed

    def _play(self, actions: list[Any]) -> dict[int, Json]:
        batch, encoding = self._batch, self._batch.encoding
        try:
            table = encoding.checked(actions, (len(actions),))[None]
        except ValueError:
            # One at a time, to name the agent at fault or to accept a mix of integer types.
            named = zip(self._seated, actions, strict=True)
            table = np.array([[encoding.checked(a, name=f"{who}'s action") for who, a in named]])
        if self.options.strict:
            batch.refuse_masked(table)
        batch.kernels.play(batch.everyone, table, batch.games, self._flags)
        self._played.append(table)  # legalised in place
        infos: dict[int, Json] = {}
        if b"\1" in self._flags.tobytes():
            for seat in self._flags.nonzero()[1].tolist():
                self._masked[seat] += 1
                infos[seat] = {"masked": True}
        return infos

    def _idle_action(self) -> Any:
        return self.encoding.nvec * 0

    def _final_infos(self, state: Array) -> list[Json]:
        return final_infos(self.game, state, masked_actions=self._masked)

    def _episode(self) -> AnyEpisode:
        episode = self.options.episode(int(self._batch.games["seed"][0]))
        for (actions,) in self._played:
            views = map(episode.view, episode.pending)
            episode.play({view.seat: self.game.decode(view, actions[view.seat]) for view in views})
        return episode


class LanguageEnv(ParallelGameEnv):
    """An action is a reply's text. The env cannot ask again, so `on_invalid` meets a bad one."""

    _table: Table
    _invalid: list[int]
    _accounts: dict[str, Account]

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        config, strategy = options.config, options.strategy
        self._seating = seating.seat(self.game, config, seating.CALLER, strategy=strategy)

    def step(self, actions: dict[str, Any]) -> Step:
        _, rewards, _, _, infos = step = super().step(actions)
        if any(rewards.values()) or any(self._invalid):
            episode = self._table.episode
            for agent, account in self._accounts.items():
                fault = "invalid_reply" in infos[agent]
                rewards[agent] = account.pay(episode, rewards[agent], fault)
        return step

    def prompt_template(self, agent: str) -> Json:
        """The private metadata of the agent's latest prompt."""
        if self._state is None:
            raise not_running(False)
        return self._table.decision(self.seat_of(agent)).first_prompt.template

    def check_action(self, agent: str, action: Any) -> None:
        seat = self.seat_of(agent)
        if seat in self._table.episode.pending:
            self._check_reply(seat, action)

    def _check_reply(self, seat: int, reply: Any) -> None:
        if not isinstance(reply, str):
            raise ValueError(f"{self._seated[seat]}'s action must be text, not {brief(reply)}")
        if self.options.strict:
            try:
                self.game.parse_reply(reply, self._table.decision(seat).view)
            except IllegalMove as error:
                raise IllegalMove(f"{self._seated[seat]}: {error}") from None

    def _start(self, seed: int, wording: Wording) -> Array:
        self._table = self._seating.around(self.options.episode(seed), wording)
        self._table.unaided_seats = range(self.game.seats) if self.options.unaided else ()
        self._invalid = [0] * self.game.seats
        self._accounts = {agent: Account() for agent in self._seated if self.options.penalises}
        return self._table.episode.state

    def _observe(self) -> Json:
        observed = {}
        for seat, agent in enumerate(self._seated):
            prompt = self._table.decision(seat).first_prompt
            observed[agent] = {"system": prompt.system, "user": prompt.user}
        return observed

    def _play(self, actions: list[Any]) -> dict[int, Json]:
        table = self._table
        pending, infos = table.episode.pending, {}
        for seat in pending:
            self._check_reply(seat, actions[seat])
        for seat in pending:
            if info := play_reply(table.decision(seat), actions[seat]):
                infos[seat] = info
                self._invalid[seat] += "invalid_reply" in info
        table.play_turn()
        table.history.clear()  # nothing reads it, and it would slow every copy of the env
        return infos

    def _idle_action(self) -> Any:
        return ""

    def _final_infos(self, state: Array) -> list[Json]:
        return final_infos(self.game, state, invalid_replies=self._invalid)

    def _episode(self) -> AnyEpisode:
        return self._table.episode.fork()
