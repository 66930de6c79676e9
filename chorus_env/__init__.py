"""Chorus: four voices write one piece, each paid what the piece would lose without it.

docs/chorus.md has the rules, the spaces and the baselines' scores.
"""

from functools import partial
from pathlib import Path

from chorus_env import baselines, encoding, prompts, recipes, replies, rules, solver, working
from chorus_env.blind import Blind
from chorus_env.compat.episode import Episode
from chorus_env.compat.hosting import HOSTING
from chorus_env.compat.training_formats import FORMATS
from chorus_env.config import Config
from chorus_env.moves import Move
from chorus_env.opponents import OPPONENTS
from chorus_env.picture import picture
from chorus_env.render import render
from chorus_env.replies import parse_reply
from chorus_env.score import Score, score_piece
from chorus_env.summary import summarise
from chorus_env.view import VOICE_NAMES, View
from cogsuite.core.game import Game
from cogsuite.core.optional_parts import Display, Payoffs, Rating, Scale, Training
from cogsuite.envs import Envs
from cogsuite.policies.network import Network
from cogsuite.policies.policy import Baseline

_HERE = Path(__file__).parent


def _singer(name: str, game: Game, config: Config) -> Network:
    """It always reads the features of given notes, which are all 0 where there are none."""
    reading = config.model_copy(update={"given": config.given or 1})
    return Network(_HERE / "bots" / f"{name}.npz", game, reading)


GAME = Game(
    name="chorus",
    version=0,
    seats=rules.SEATS,
    roles=tuple(voice.lower() for voice in VOICE_NAMES),
    default_role=None,
    config=Config,
    episode=Episode,
    kernels=encoding.KERNELS,
    blank=lambda config: rules.blank(
        config.bars,
        dense=config.dense,
        pay_piece=config.reward == "piece",
        harmony=config.harmony,
        shapley=config.credit == "shapley",
        given=config.given,
    ),
    encoding=lambda config: encoding.encoding(config.bars, config.given > 0),
    decode=encoding.decode,
    bank=prompts.BANK,
    parse_reply=parse_reply,
    policies={
        "arpeggio": partial(
            Baseline, baselines.choose_arpeggio, baselines.arpeggio, working=working.arpeggio
        ),
        "pedal": partial(Baseline, baselines.choose_pedal, baselines.pedal, working=working.pedal),
        "search": solver.Search,
        "search-piece": partial(solver.Search, for_piece=True),
        "blind": Blind,
        "self-play": partial(Network, _HERE / "bots" / "self-play.npz"),
        "soloist": partial(Network, _HERE / "bots" / "soloist.npz"),
        "cantor": partial(_singer, "cantor"),
        "precentor": partial(_singer, "precentor"),
    },
    baselines=("arpeggio", "pedal"),
    render=render,
    idle_move=baselines.idle_move,
    summarise=summarise,
    trainer=Training(
        conclusions=lambda view: ("notes", "say"),
        recipe=recipes.ONE_SEAT,
        self_play=recipes.SELF_PLAY,
        self_play_at=recipes.self_play_at,
        role_feature="voice",
        head_inputs=recipes.head_inputs,
        payoffs=Payoffs(
            # A piece scores 0 to 100, and a credit is one piece less another, or a mean of such.
            lowest=lambda config: 0.0 if config.reward == "piece" else -100.0,
            total=lambda games: games["paid"],
        ),
    ),
    rating=Rating(Scale(-100.0, 100.0, reached=False), OPPONENTS),
    solver=solver.SOLVER,
    display=Display(_HERE / "stage", picture, replies.read_typed, replies.typing_help),
    hosting=HOSTING,
    formats=FORMATS,
)

_envs = Envs(GAME)
parallel_env, env, batch_env = _envs.parallel_env, _envs.env, _envs.batch_env

__all__ = [
    "GAME",
    "Config",
    "Episode",
    "Move",
    "Score",
    "View",
    "baselines",
    "batch_env",
    "env",
    "parallel_env",
    "parse_reply",
    "score_piece",
    "solver",
]
