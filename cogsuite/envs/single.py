"""One seat of one game as a Gymnasium env, with any policies in the other seats."""

import copy
from typing import Any

import gymnasium
import numpy as np

from cogsuite.base.errors import IllegalMove, brief
from cogsuite.core.episode import AnyEpisode, Json
from cogsuite.core.registry import load_game
from cogsuite.envs.options import RENDER_MODES, Options, final_infos, not_running, play_reply
from cogsuite.envs.rewards import Account
from cogsuite.kernels import Array
from cogsuite.play import seating
from cogsuite.play.decision import Decision
from cogsuite.play.others import Others, load_others
from cogsuite.play.seating import role_index, seat_of
from cogsuite.play.table import Table
from cogsuite.policies.policy import Answer


class SeatEnv(gymnasium.Env[Any, Any]):
    """The learner has the first seat of `role`. Turns that it sits out play themselves."""

    metadata = {"render_modes": RENDER_MODES.copy(), "render_fps": 1}  # noqa: RUF012

    def __init__(
        self, game: str, *, role: str | None = None, others: Others = None, **options: Any
    ) -> None:
        self.game = load_game(game)
        self.options = Options(self.game, **options)
        self.encoding = self.options.encoding
        self.metadata = copy.deepcopy(self.metadata)  # a vector env writes its own mode in it
        self.render_mode = self.options.render_mode
        self.observation_space = self.options.observation_space()
        self.action_space = self.options.action_space()
        self._role = role_index(role, self.game)
        config, learner = self.options.config, seating.Subject(seating.CALLER, self._role)
        players = load_others(others, self.game, config)
        self._seating = seating.seat(
            self.game, config, players, subject=learner, strategy=self.options.strategy
        )
        self.others = self._seating.others
        self._decision: Decision | None = None
        self._masked, self._account = 0, Account()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Json, Json]:
        wording = self.options.wording_for(options)
        episode = self.options.episode(self.options.seeds.one(seed))
        super().reset(seed=None if seed is None else int(seed) % 2**64)
        seat = seat_of(self._role, episode.roles)
        self._masked, self._account = 0, Account()
        table = self._seating.around(episode, wording)
        table.unaided_seats = [seat] if self.options.unaided else []
        self._advance(table, seat)
        return self._observe(), {"seat": seat, "role": self.game.roles[episode.roles[seat]]}

    def step(self, action: Any) -> tuple[Json, float, bool, bool, Json]:
        self.check_action(action)
        decision = self._current()
        table, episode, seat = decision.table, decision.table.episode, decision.seat
        info = (
            play_reply(decision, action) if self.options.language else self._act(decision, action)
        )
        reward = self._advance(table, seat)
        if self.options.penalises:
            reward = self._account.pay(episode, reward, "invalid_reply" in info)
        if episode.done:
            invalid = [table.conduct(seat)["invalid_replies"]] * self.game.seats
            masked = [self._masked] * self.game.seats
            info |= final_infos(self.game, episode.state, masked, invalid)[seat]
            if others_fallbacks := episode.origins.count("fallback") - info["fallbacks"]:
                info["others_fallbacks"] = others_fallbacks
        return self._observe(), reward, episode.done, False, info

    def check_action(self, action: Any) -> None:
        """Raises what `step` would raise for this action, and changes nothing."""
        decision = self._current()
        if decision.table.episode.done:
            raise not_running(True)
        if not self.options.language:
            given = self.encoding.checked(action)
            legal = self.game.legalise(decision.view, given) if self.options.strict else given
            if legal.tobytes() != given.tobytes():
                raise IllegalMove(self.encoding.explain_masked(given, legal))
        elif not isinstance(action, str):
            raise ValueError(f"the action must be text, not {brief(action)}")
        elif self.options.strict:
            self.game.parse_reply(action, decision.view)

    def render(self) -> Any:
        return self.options.render(self.episode)

    @property
    def episode(self) -> AnyEpisode:
        """A copy of the game so far, for its results, its replay or a fork."""
        return self._current().table.episode.fork()

    def state(self) -> Array:
        """Everything, the secrets included, for a centralised critic."""
        return self.options.reveal(self._current().table.episode.state)

    def action_masks(self) -> Array:
        """Where MaskablePPO looks for the mask."""
        return self._numbers()["action_mask"].astype(np.bool_)

    def prompt_template(self, agent: str | None = None) -> Json:
        """The private metadata of the latest prompt."""
        return self._current().first_prompt.template

    def _current(self) -> Decision:
        if self._decision is None:
            raise not_running(False)
        return self._decision

    def _advance(self, table: Table, seat: int) -> float:
        """Plays to the seat's next move, and returns what it earned, or raises FailedCalls."""
        rewards: list[float] = []

        def after_turn() -> None:
            table.check_calls()
            rewards.append(float(table.episode.state["reward"][0, seat]))

        self._decision = None  # so that a game which an outage spoils cannot be stepped again
        table.play_on(after_turn)
        self._decision = table.decision(seat)
        if self.render_mode == "human":
            self.render()
        return sum(rewards, 0.0)

    def _observe(self) -> Json:
        if not self.options.language:
            return self._numbers()
        prompt = self._current().first_prompt
        return {"system": prompt.system, "user": prompt.user}

    def _numbers(self) -> dict[str, Array]:
        observed = self.encoding.empty(1, dtype=self.options.dtype)
        self.options.kernels.encode(self._current().view.numbers, *observed.values())
        return {key: rows[0] for key, rows in observed.items()}

    def _act(self, decision: Decision, action: Any) -> Json:
        given = np.array(action, np.int8)
        legal = self.game.legalise(decision.view, given)
        masked = legal.tobytes() != given.tobytes()
        decision.take(Answer(self.game.decode(decision.view, legal)), "external")
        self._masked += masked
        return {"masked": True} if masked else {}
