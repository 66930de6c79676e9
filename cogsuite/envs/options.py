"""The arguments that every single-game env takes, and what follows from them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from gymnasium import Space
from numpy.typing import DTypeLike

from cogsuite.base.errors import brief, check_choice, check_flag
from cogsuite.base.seeds import SeedSource, Split
from cogsuite.core.byte_features import BYTES, check_dtype, kernels_writing
from cogsuite.core.episode import AnyEpisode, Json, default_names
from cogsuite.core.game import Game
from cogsuite.envs import spaces
from cogsuite.envs.rewards import payoffs_of
from cogsuite.kernels import Array
from cogsuite.language.own_wording import read_selection
from cogsuite.language.wording import Wording, check_strategy
from cogsuite.play.decision import Decision
from cogsuite.policies.policy import Answer

RENDER_MODES = ["ansi", "human", "rgb_array"]
COUNTED = ("masked_actions", "invalid_replies", "fallbacks")


class Options:
    def __init__(
        self,
        game: Game,
        *,
        variant: str = "standard",
        mode: Literal["numeric", "language"] = "numeric",
        split: Split | None = None,
        strict: bool = False,
        render_mode: str | None = None,
        prompt_variant: str | Path = "canonical",
        prompt_seed: int | None = None,
        strategy: str = "",
        dtype: DTypeLike = "float32",
        on_invalid: Literal["penalty", "nothing", "fallback"] | None = None,
        **settings: Any,
    ) -> None:
        check_choice("mode", mode, ("numeric", "language"))
        check_choice("render_mode", render_mode, (*RENDER_MODES, None))
        self.game, self.config = game, game.config.of(variant, **settings)
        self.encoding = game.encoding(self.config)
        self.language = mode == "language"
        self.dtype = check_dtype(dtype)
        if self.language and self.dtype == BYTES:
            raise ValueError("prompts are text; leave out dtype, or mode='language'")
        if on_invalid is None:  # no penalty can be set for a game that declares no lowest score
            on_invalid = "penalty" if self.language and game.trainer.payoffs else "nothing"
        check_choice("on_invalid", on_invalid, ("penalty", "nothing", "fallback"))
        self.penalises, self.unaided = on_invalid == "penalty", on_invalid == "nothing"
        if self.penalises:
            payoffs_of(game)
            if not self.language:
                raise ValueError("only a reply in words is penalised; pass mode='language'")
        self.kernels = kernels_writing(self.dtype, game.kernels, self.encoding)
        self.seeds = SeedSource(split)
        self.strict, self.render_mode = check_flag("strict", strict), render_mode
        self.wording = Wording.choose(read_selection(prompt_variant), prompt_seed, split)
        self.strategy = check_strategy(strategy)
        self._settings = self.config.model_dump()

    def observation_space(self) -> Space[Any]:
        if self.language:
            return spaces.prompt_space()
        return spaces.observation_space(self.encoding, self.dtype)

    def action_space(self) -> Space[Any]:
        return spaces.reply_space() if self.language else spaces.MaskedActions(self.encoding.nvec)

    def episode(self, seed: int) -> AnyEpisode:
        return self.game.episode(seed, **self._settings)

    def reveal(self, state: Array) -> Array:
        """The critic's features, for an array of one game."""
        states = np.empty((1, self.encoding.state_size), self.dtype)
        self.kernels.reveal(state, states)
        return states.reshape(-1)

    def wording_for(self, reset_options: Mapping[str, Any] | None) -> Wording:
        """`reset(options=...)` may change the wording for one game. Other keys are ignored."""
        if reset_options is not None and not isinstance(reset_options, Mapping):
            raise ValueError(f"options must be a dict or None, not {brief(reset_options)}")
        if not reset_options or reset_options.keys().isdisjoint(("prompt_variant", "prompt_seed")):
            return self.wording
        selection = reset_options.get("prompt_variant", self.wording.selection)
        kept = self.wording.seed if selection == self.wording.selection else None
        return Wording.choose(selection, reset_options.get("prompt_seed", kept), self.seeds.split)

    def render(self, episode: AnyEpisode) -> str | Array | None:
        if self.render_mode is None:
            raise ValueError(f"render() needs an env made with a render_mode among {RENDER_MODES}")
        if self.render_mode == "rgb_array":
            return self.game.display.picture(episode)
        text = self.game.render(episode)
        if self.render_mode == "ansi":
            return text
        print(text, end="\n\n")
        return None


def not_running(started: bool) -> RuntimeError:
    return RuntimeError(f"{'the game is over' if started else 'no game has begun'}; call reset()")


def play_reply(decision: Decision, reply: str) -> Json:
    """Settles the decision, and returns an info that says what was amiss."""
    decision.take(Answer(reply), "model", retry=False)
    move, refusal = decision.move, decision.attempts[-1].refusal
    assert move
    if refusal:
        return {"invalid_reply": refusal}
    return {"repairs": list(move.repairs)} if move.repairs else {}


def final_infos(
    game: Game,
    state: Array,
    masked_actions: Sequence[int] = (),
    invalid_replies: Sequence[int] = (),
) -> list[Json]:
    """By seat, for an array of one finished game. Each bad reply counts as a fallback."""
    results = game.episode.results_of(state, default_names(game.seats))
    (seed,), (scores,), (roles,) = state["seed"].tolist(), state["score"].tolist(), state["role"]
    summary = {key: rows.tolist()[0] for key, rows in game.summarise(state).items()}
    return [
        {
            **summary,
            "role": game.roles[role],
            "score": scores[seat],
            "seed": seed,
            "masked_actions": masked_actions[seat] if masked_actions else 0,
            "invalid_replies": invalid_replies[seat] if invalid_replies else 0,
            "fallbacks": invalid_replies[seat] if invalid_replies else 0,
            "results": results,
        }
        for seat, role in enumerate(roles.tolist())
    ]
