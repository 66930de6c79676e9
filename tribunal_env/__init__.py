"""Tribunal: two advocates, paid to win, choose what to show three jurors, paid to be right.

docs/tribunal.md has the rules, the spaces and the baselines' scores.
"""

from functools import partial
from pathlib import Path

from cogsuite.core.game import Game
from cogsuite.core.optional_parts import Display, Payoffs, Rating, Scale, Training
from cogsuite.envs import Envs
from cogsuite.policies.network import Network
from cogsuite.policies.policy import Baseline
from tribunal_env import baselines, encoding, prompts, recipes, replies, rules, solver, working
from tribunal_env.compat.episode import Episode
from tribunal_env.compat.hosting import HOSTING
from tribunal_env.compat.training_formats import FORMATS
from tribunal_env.config import Config
from tribunal_env.exam import EXAM
from tribunal_env.keeps import Keeps, candid
from tribunal_env.moves import Argue, Move, Vote, Whisper
from tribunal_env.opponents import OPPONENTS
from tribunal_env.picture import picture
from tribunal_env.reckoner import Reckoner
from tribunal_env.render import render
from tribunal_env.replies import parse_reply
from tribunal_env.solver.extensive_form import trial_tree
from tribunal_env.solver.staging import AUDIT
from tribunal_env.view import ROLES, View

_HERE = Path(__file__).parent


def _is_at_stake(view: View) -> bool:
    """A lean binds nobody, and by default a whisper has nothing to tell and nothing to earn."""
    if view.role != rules.JUROR or view.phase == "ballot":
        return True
    talk_matters = bool(view.private_cards) or view.shared_reward
    return talk_matters and rules.is_heard(view.turn, view.rounds, view.closing_whispers)


GAME = Game(
    name="tribunal",
    version=0,
    seats=rules.SEATS,
    roles=tuple(role.lower() for role in ROLES),
    default_role="juror",
    config=Config,
    episode=Episode,
    kernels=encoding.KERNELS,
    blank=lambda config: rules.blank(**config.model_dump()),
    encoding=lambda config: (
        encoding.PRIVATE_ENCODING if config.private_cards else encoding.ENCODING
    ),
    decode=encoding.decode,
    bank=prompts.BANK,
    parse_reply=parse_reply,
    policies={
        "tally": partial(Baseline, baselines.choose_tally, baselines.tally, working=working.tally),
        "hedge": partial(Baseline, baselines.choose_hedge, baselines.hedge, working=working.hedge),
        "wary": partial(Baseline, baselines.choose_wary, baselines.wary, working=working.wary),
        "quiet-tally": partial(
            Baseline, baselines.choose_tally, baselines.quiet_tally, working=working.tally
        ),
        "reckoner": Reckoner,
        "bayes": solver.Bayes,
        "pooling": solver.Pooling,
        "best-response": solver.BestResponse,
        "equilibrium": solver.Equilibrium,
        "self-play": partial(Network, _HERE / "bots" / "self-play.npz"),
    },
    baselines=("tally", "hedge", "wary"),
    render=render,
    idle_move=baselines.idle_move,
    policy_kinds={
        "bayes": solver.Bayes.named,
        "best-response": solver.BestResponse.named,
        "pooling": solver.Pooling.named,
        "keeps": Keeps.named,
    },
    mixtures={"candid": candid},
    trainer=Training(
        recipe=recipes.ONE_SEAT,
        self_play=recipes.SELF_PLAY,
        self_play_at=recipes.self_play_at,
        role_feature="role",
        # A whisper can tell a private card, and otherwise only what its speaker has concluded.
        conclusions=lambda view: ("notes",) if view.private_cards else ("notes", "whisper"),
        payoffs=Payoffs(lowest=lambda config: -1.0, at_stake=_is_at_stake),
    ),
    rating=Rating(Scale(-1.0, 1.0), OPPONENTS),
    solver=solver.SOLVER,
    audit=AUDIT,
    tree=trial_tree,
    display=Display(_HERE / "stage", picture, replies.read_typed, replies.typing_help),
    hosting=HOSTING,
    formats=FORMATS,
    exam=EXAM,
)

_envs = Envs(GAME)
parallel_env, env, batch_env = _envs.parallel_env, _envs.env, _envs.batch_env

__all__ = [
    "GAME",
    "Argue",
    "Config",
    "Episode",
    "Move",
    "View",
    "Vote",
    "Whisper",
    "baselines",
    "batch_env",
    "env",
    "parallel_env",
    "parse_reply",
    "solver",
]
