"""One seat of any game, in words, as an OpenEnv environment. Each connection has its own game."""

import json
from typing import Any, cast

from pydantic import Field, model_validator

from cogsuite.base.errors import brief, check_choice, needs_extra
from cogsuite.core.episode import Json
from cogsuite.envs.single import SeatEnv
from cogsuite.play.others import Others

with needs_extra("openenv"):
    from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app
    from openenv.core.env_server.types import EnvironmentMetadata

MAX_CLIENTS = 64


class Reply(Action):  # type: ignore[misc]
    """The model's reply as `message`, or in its place the JSON object that the model wrote."""

    message: str = Field(description="The model's reply, as it wrote it")

    @model_validator(mode="before")
    @classmethod
    def _from_a_bare_move(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        move = {key: value for key, value in given.items() if key != "metadata"}
        # A model may invent a key called `message`, and must then be marked like any other.
        is_wrapped = move.keys() == {"message"} and isinstance(move["message"], str)
        return given if is_wrapped else {"message": json.dumps(move, ensure_ascii=False)}


class Turn(Observation):  # type: ignore[misc]
    messages: list[dict[str, str]] = Field(description="The whole prompt; a seat has no history")
    info: Json = Field(description="As in the game's Gymnasium env")


class SeatEnvironment(Environment):  # type: ignore[misc]
    """The arguments are those of the game's Gymnasium env."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(
        self, game: str, role: str | None = None, others: Others = None, **options: Any
    ) -> None:
        super().__init__()
        self._options = {**options, "mode": "language"}
        self.env = SeatEnv(game, role=role, others=others, **self._options)
        self.role, self.others = role, self.env.others
        self._cast: tuple[str | None, object] = None, None
        self._state = State()

    def reset(
        self,
        seed: int | None = None,
        episode_id: str | None = None,
        role: str | None = None,
        others: str | dict[str, str] | list[str | dict[str, str]] | None = None,
        **unknown: Any,
    ) -> Turn:
        """`role` and `others` replace the server's for this game. A refusal ends no game."""
        for name in unknown:
            check_choice("argument of reset", name, ("seed", "episode_id", "role", "others"))
        env, state = self.env, State(episode_id=episode_id)
        if (role, others) != self._cast:
            players = self.others if others is None else self._built_in(others)
            env = SeatEnv(env.game.name, role=role or self.role, others=players, **self._options)
        prompt, info = env.reset(seed=seed)
        self.env, self._cast, self._state = env, (role, others), state
        return Turn(messages=_messages(prompt), info=info)

    def step(self, action: Reply, timeout_s: float | None = None, **_: Any) -> Turn:
        prompt, reward, done, _truncated, info = self.env.step(action.message)
        self._state.step_count += 1
        return Turn(messages=_messages(prompt), info=info, reward=reward, done=done)

    @property
    def state(self) -> State:
        """It holds no seed, which would give away the deal."""
        return self._state

    def get_metadata(self) -> EnvironmentMetadata:
        game = self.env.game
        return EnvironmentMetadata(name=game.env_id, description=f"One seat of {game.title}")

    def _built_in(self, others: object) -> Others:
        """A client may not make the server open a file, or call a model with the server's keys."""
        game = self.env.game
        for table in others if isinstance(others, list) else [others]:
            if not isinstance(table, str | dict):
                raise ValueError(
                    f"others must be a policy's name or a dict by role: {brief(table)}"
                )
            for name in table.values() if isinstance(table, dict) else [table]:
                if not (isinstance(name, str) and name.partition(":")[0] in game.mixtures):
                    check_choice(
                        "built-in policy", name, (*game.policies, "random", *game.mixtures)
                    )
        return cast(Others, others)


def _messages(prompt: Json) -> list[dict[str, str]]:
    return [{"role": role, "content": prompt[role]} for role in ("system", "user")]


def openenv_app(
    game: str,
    role: str | None = None,
    others: Others = None,
    *,
    max_clients: int = MAX_CLIENTS,
    **options: Any,
) -> Any:
    """An ASGI app. The other players are loaded once, and bad arguments are refused at once."""
    loaded = SeatEnvironment(game, role, others, **options).others
    return create_fastapi_app(
        lambda: SeatEnvironment(game, role, loaded, **options), Reply, Turn, max_clients
    )
