"""Trials played up to the ballot, and the exact chance of guilt in each."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from cogsuite.base.seeds import VALIDATION_EVERY
from cogsuite.core.exam import Item
from cogsuite.core.registry import load_game
from cogsuite.policies.names import make_numeric
from cogsuite.policies.policy import AnyPolicy, NumericPolicy
from cogsuite.policies.randomness import luck_of
from tribunal_env.episode import Trial
from tribunal_env.exam.wording import BRIEFINGS
from tribunal_env.moves import SIGNAL_SENTENCES, Argue, Move, Whisper
from tribunal_env.rules import JUROR, MAX_CARDS_PER_ROUND, SIDES, SILENCE
from tribunal_env.solver import Bayes
from tribunal_env.solver.posterior import Posterior
from tribunal_env.view import View, strengths

_SHOWS_NOTHING = "keeps:-3..+3"


class _Pairing(NamedTuple):
    advocates: tuple[str, str]
    variant: str = "standard"


# By briefing.
_PAIRINGS = {
    "tally": _Pairing(("tally", "tally")),
    "prosecution-only": _Pairing(("tally", _SHOWS_NOTHING)),
    "defence-only": _Pairing((_SHOWS_NOTHING, "tally")),
    "exploiting": _Pairing(("keeps:-3..-2", "keeps:+2..+3")),
    "equilibrium": _Pairing(("equilibrium", "equilibrium"), "short-trial"),
    "everything": _Pairing(("keeps:none", "keeps:none")),
}


def _briefing_of(section: str, seed: int) -> str:
    if section != "one-sided":
        return section
    return ("prosecution-only", "defence-only")[seed // VALIDATION_EVERY % SIDES]


@functools.cache
def _jury(briefing: str) -> Bayes:
    """The best possible one, which holds the advocates of that briefing."""
    game, (advocates, variant) = load_game("tribunal"), _PAIRINGS[briefing]
    config = game.config.of(variant)
    made = {each: make_numeric(each, game, config) for each in set(advocates)}
    return Bayes(game, config, [made[each] for each in advocates])


def deal(section: str, seeds: Sequence[int]) -> list[Item]:
    by_briefing: dict[str, list[int]] = {}
    for seed in seeds:
        by_briefing.setdefault(_briefing_of(section, seed), []).append(seed)
    items = {
        item.episode.seed: item
        for briefing, its_seeds in by_briefing.items()
        for item in _items(section, briefing, its_seeds)
    }
    return [items[seed] for seed in seeds]


def _items(section: str, briefing: str, seeds: list[int]) -> list[Item]:
    jury = _jury(briefing)
    game, settings = jury.game, jury.config.model_dump()
    trials = [cast(Trial, game.episode(seed, **settings)) for seed in seeds]
    while trials[0].turn < settings["rounds"]:
        _play_round(trials, jury.advocates)
    views = [trial.view(trial.order[JUROR]) for trial in trials]
    keys = jury.posterior(np.concatenate([view.numbers for view in views])).guilt.tolist()
    players = (*jury.advocates, make_numeric(game.fallback, game, jury.config))
    items = []
    for trial, view, key in zip(trials, views, keys, strict=True):
        guilt, innocence = strengths(view.record)
        prosecution, defence = np.subtract(view.dealt, view.shown).tolist()
        truth = bool(trial.state["case"]["guilty"][0])
        cues = guilt - innocence, defence - prosecution
        items.append(
            Item(section, trial, view.seat, players, key, truth, *cues, BRIEFINGS[briefing])
        )
    return items


def _play_round(trials: list[Trial], advocates: Sequence[NumericPolicy]) -> None:
    """Nobody says anything, so that sections differ only in the cards."""
    moves: list[dict[int, Move]] = [
        {seat: Whisper(origin="scripted") for seat in trial.order[SIDES:]} for trial in trials
    ]
    for side, advocate in enumerate(advocates):
        views = [trial.view(trial.order[side]) for trial in trials]
        luck = [luck_of(t.seed, t.turn, t.order[side]) for t in trials]
        actions = advocate.act(np.concatenate([view.numbers for view in views]), np.array(luck))
        for own, view, action, its_luck in zip(moves, views, actions.tolist(), luck, strict=True):
            cards = _cards(view, action[:MAX_CARDS_PER_ROUND], its_luck)
            own[view.seat] = Argue(cards, SIGNAL_SENTENCES[SILENCE], origin="scripted")
    for trial, own in zip(trials, moves, strict=True):
        trial.play(own)


def _cards(view: View, choices: list[int], luck: int) -> tuple[str, ...]:
    """Any of each class. Always the lowest id would hint at how many like it are held back."""
    held, chosen = list(view.held), []
    for choice in sorted(choices):
        if alike := [card for card in held if card.card_class == choice - 1]:
            luck, place = divmod(luck, len(alike))
            held.remove(alike[place])
            chosen.append(alike[place].id)
    return tuple(chosen)


def belief(policy: AnyPolicy, view: Any) -> float | None:
    """The solvers have one. `best-response` keeps it in its juror."""
    posterior = getattr(getattr(policy, "juror", policy), "posterior", None)
    return float(posterior(view.numbers).guilt[0]) if isinstance(posterior, Posterior) else None
