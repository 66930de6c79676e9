"""Any game as a multi-agent environment of verifiers: an agent a role, and a trace a seat."""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import Any

from pydantic import Field, create_model

from cogsuite.base.errors import check_choice, needs_extra
from cogsuite.base.seeds import Split
from cogsuite.core.episode import Json
from cogsuite.core.registry import game_names, load_game
from cogsuite.envs.options import Options
from cogsuite.feedback.rollouts import schedule, take_seats, trajectories
from cogsuite.language.wording import SELECTIONS, Wording
from cogsuite.play import seating
from cogsuite.play.decision import Decision
from cogsuite.play.others import load_others
from cogsuite.policies.policy import Answer

with needs_extra("verifiers"):
    import aiohttp
    import verifiers.v1 as vf


class GameTasksetConfig(vf.TasksetConfig):
    game: str = ""
    """The game's name."""
    variant: str = "standard"
    settings: Json = Field(default_factory=dict)
    """The game's own settings, laid over the variant."""
    games: int = 1000
    seed: int = 0
    """Tasks are successive seeds of the split, from this one."""
    split: Split = "train"
    prompt_variant: str = "canonical"
    prompt_seed: int | None = None
    strategy: str = ""
    """Advice for every prompt, ranked below the rules."""

    def options(self) -> Options:
        game = load_game(self.game)
        config = game.config.of(self.variant, **self.settings)
        check_choice("prompt variant", self.prompt_variant, SELECTIONS)  # a task holds only a name
        prompts = self.model_dump(include={"prompt_variant", "prompt_seed", "strategy"})
        return Options(game, mode="language", split=self.split, **prompts, **config.model_dump())


class GameData(vf.TaskData):
    seed: int
    wording: Wording


class GameTask(vf.Task[GameData]):
    pass


class GameTaskset(vf.Taskset[GameTask, GameTasksetConfig]):
    def load(self) -> Iterator[GameTask]:
        config = self.config
        if self.system_prompt is not None:
            raise ValueError("a seat's system prompt is its rules; give advice as `strategy`")
        for seed, wording in schedule(config.options(), config.games, config.seed):
            data = {"name": f"{config.game}-{seed}", "seed": seed, "wording": wording}
            yield GameTask(GameData.model_validate(data), config.task)


class SeatHarness(vf.Harness[vf.HarnessConfig]):
    """One call a turn, with no history, so each turn is a branch of the seat's trace.

    The library's `null` harness would resend every earlier turn, from a program that it installs.
    """

    APPENDS_SYSTEM_PROMPT = SUPPORTS_RESUME = True
    EXECUTES_CODE = NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: vf.ModelContext,
        trace: vf.Trace[Any, Any, Any],
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: vf.TaskData,
    ) -> vf.ProgramResult:
        assert isinstance(data.prompt, list)  # the conversation so far
        messages = [
            {"role": "system", "content": data.system_prompt},
            {"role": "user", "content": data.prompt[-1].content},
        ]
        # The endpoint is verifiers' own proxy, which adds the sampling and records the reply.
        async with aiohttp.request(
            "POST",
            f"{endpoint}/chat/completions",
            json={"model": ctx.model, "messages": messages},
            headers={"Authorization": f"Bearer {secret}"},
            timeout=aiohttp.ClientTimeout(total=None),  # the agent's config has the limits
        ) as response:
            return vf.ProgramResult(int(not response.ok), await response.text(), "")


# verifiers finds agents among a config's fields, and by default runs each in a hosted sandbox.
_LOCAL = vf.AgentConfig, vf.AgentConfig(runtime=vf.SubprocessConfig())
_AGENTS: Json = {role: _LOCAL for name in game_names() for role in load_game(name).roles}
_EveryRole: Any = create_model("EveryRole", __base__=vf.EnvConfig, **_AGENTS)


class GameEnvConfig(_EveryRole):  # type: ignore[misc]
    roles: list[str] = Field(default_factory=list)
    """The roles that agents play; by default all."""
    others: str | list[str] | None = None
    """Who plays the rest: a policy, or ROLE=POLICY pairs joined by commas. A list is a mixture."""
    max_concurrent_agents: int | None = Field(None, ge=1)
    """With no limit, all the seats of a turn are asked at once."""


class GameEnv(vf.Env[GameEnvConfig]):
    def __init__(self, config: GameEnvConfig) -> None:
        super().__init__(config)
        self.options: Options = config.taskset.options()
        for role in config.roles:
            check_choice("role", role, self.options.game.roles)
        if config.others and not config.roles:
            raise ValueError("others play only the roles that agents do not, so name their roles")
        game = self.options.game
        self.roles = config.roles or game.roles
        self.seating = seating.seat(
            game, self.options.config, load_others(config.others, game, self.options.config)
        )

    async def run(self, task: vf.Task[GameData], agents: vf.Agents) -> None:
        episode = self.options.episode(task.data.seed)
        table = self.seating.around(episode, task.data.wording)
        async with contextlib.AsyncExitStack() as stack:
            seats: dict[int, vf.Interaction] = {}
            for seat, role in take_seats(table, self.roles, self.options.strategy).items():
                own = task.with_system_prompt(table.prompt(episode.view(seat)).system)
                agent: vf.Agent = getattr(agents, role)
                seats[seat] = await stack.enter_async_context(agent.interaction(own))

            # The other policies may be slow, so they play in a thread, which must stop with us.
            stack.callback(table.abandon)
            while asked := await asyncio.to_thread(table.play_on, table.check_calls):
                await asyncio.gather(*(_decide(each, seats[each.seat]) for each in asked))
                if stopped := [each.seat for each in asked if each.move is None]:
                    trace = seats[stopped[0]].trace
                    cause = trace.last_error.message if trace.last_error else trace.stop_condition
                    raise vf.EnvError(f"seat {stopped[0]} stopped in turn {episode.turn}: {cause}")

            for each in trajectories(table):
                if each.seat in seats:
                    trace = seats[each.seat].trace
                    trace.record_reward("game", each.reward)
                    trace.record_metrics({"score": each.score, **each.conduct})
                    trace.info.update(seat=each.seat, results=episode.results())


async def _decide(decision: Decision, seat: vf.Interaction) -> None:
    """The turn loop's retry and fallback. It leaves no move if the seat's rollout has stopped."""
    while decision.move is None:
        segment = await seat.turn(decision.prompt.user)
        if segment.terminated:
            return
        decision.take(Answer(segment.last_reply, cut_off=seat.trace.is_truncated), "model")
