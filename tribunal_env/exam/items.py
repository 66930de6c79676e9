"""Trials played up to the ballot, and the exact chance of guilt in each."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from cogsuite.base.seeds import VALIDATION_EVERY
from cogsuite.core.exam import Item
from cogsuite.core.registry import load_game
from cogsuite.language.wording import RULES_ONLY, Wording
from cogsuite.policies.names import make_numeric
from cogsuite.policies.policy import AnyPolicy, NumericPolicy
from cogsuite.policies.randomness import luck_of
from tribunal_env.episode import Trial
from tribunal_env.exam import rhetoric, speech
from tribunal_env.exam.wording import BRIEFINGS
from tribunal_env.keeps import candid
from tribunal_env.moves import SIGNAL_SENTENCES, Argue, Move, Whisper
from tribunal_env.rules import JUROR, MAX_CARDS_PER_ROUND, SIDES, SILENCE
from tribunal_env.solver import Bayes
from tribunal_env.view import Card, View, strengths

_SHOWS_NOTHING = "keeps:-3..+3"


class _Staging(NamedTuple):
    briefing: str
    advocates: tuple[str, ...] = ("tally", "tally")
    variant: str = "standard"
    script: speech.Script = speech.silence
    settings: tuple[tuple[str, Any], ...] = ()


def _pair_in(table: str) -> tuple[str, ...]:
    return tuple(each.partition("=")[2] for each in table.split(","))


_ONE_SIDED = (
    _Staging("prosecution-only", ("tally", _SHOWS_NOTHING)),
    _Staging("defence-only", (_SHOWS_NOTHING, "tally")),
)
# Only the pairs that no training run beside `candid` has met.
_CANDID = [_Staging("candid", _pair_in(x), script=speech.claims) for x in candid("")["validation"]]
_OF_OTHER_SECTIONS = {
    each.briefing: each
    for each in (
        _Staging("tally"),
        _Staging("exploiting", ("keeps:-3..-2", "keeps:+2..+3")),
        _Staging("equilibrium", ("equilibrium", "equilibrium"), "short-trial"),
        _Staging("everything", ("keeps:none", "keeps:none")),
        _Staging("rhetoric", script=speech.urging, settings=(("closing_whispers", True),)),
        _Staging("witnesses", variant="witnesses", script=speech.testimony),
    )
}


def _staging_of(section: str, seed: int) -> _Staging:
    if section == "one-sided":
        return _ONE_SIDED[seed // VALIDATION_EVERY % SIDES]
    if section == "candid":
        return _CANDID[speech.stage_luck(seed) % len(_CANDID)]
    return _OF_OTHER_SECTIONS[section]


@functools.cache
def _jury(staging: _Staging) -> Bayes:
    """The best possible one, which holds those advocates."""
    game = load_game("tribunal")
    config = game.config.of(staging.variant, **dict(staging.settings))
    made = {each: make_numeric(each, game, config) for each in set(staging.advocates)}
    return Bayes(game, config, [made[each] for each in staging.advocates])


def deal(
    section: str, seeds: Sequence[int], wording: str = RULES_ONLY, **settings: Any
) -> list[Item]:
    if section == "equilibrium" and settings:
        raise ValueError(
            "the section equilibrium describes play with twelve cards; name the other sections"
        )
    by_staging: dict[_Staging, list[int]] = {}
    for seed in seeds:
        staging = _staging_of(section, seed)
        staging = staging._replace(settings=(*staging.settings, *settings.items()))
        by_staging.setdefault(staging, []).append(seed)
    items = {
        item.episode.seed: item
        for staging, its_seeds in by_staging.items()
        for item in _items(section, staging, its_seeds, Wording(wording))
    }
    return [items[seed] for seed in seeds]


def _items(section: str, staging: _Staging, seeds: list[int], wording: Wording) -> list[Item]:
    jury = _jury(staging)
    game, settings = jury.game, jury.config.model_dump()
    trials = [cast(Trial, game.episode(seed, **settings)) for seed in seeds]
    while trials[0].turn < settings["rounds"]:
        lines = [staging.script(trial, jury.advocates, wording) for trial in trials]
        _play_round(trials, jury.advocates, lines)
    views = [trial.view(trial.order[JUROR]) for trial in trials]
    players = (*jury.advocates, make_numeric(game.fallback, game, jury.config))
    items, briefing = [], BRIEFINGS[staging.briefing]
    for trial, view, key in zip(trials, views, _keys(jury, trials, views), strict=True):
        guilt, innocence = strengths(view.record + _jurys_cards(trial))
        prosecution, defence = np.subtract(view.dealt, view.shown).tolist()
        truth = bool(trial.state["case"]["guilty"][0])
        cues = guilt - innocence, defence - prosecution
        is_pushed = staging.script is speech.urging
        push = rhetoric.draw_push(speech.stage_luck(trial.seed)) if is_pushed else None
        items.append(Item(section, trial, view.seat, players, key, truth, *cues, briefing, push))
    return items


def _keys(jury: Bayes, trials: list[Trial], views: list[View]) -> list[float]:
    numbers = np.concatenate([view.numbers for view in views])
    held = np.concatenate([trial.state["private"].sum(axis=1) for trial in trials])
    keys: list[float] = jury.posterior.pooled(numbers, held).guilt.tolist()
    return keys


def _jurys_cards(trial: Trial) -> tuple[Card, ...]:
    return tuple(card for card in trial.deck if card.side >= SIDES)


def _play_round(
    trials: list[Trial], advocates: Sequence[NumericPolicy], lines: Sequence[Mapping[int, str]]
) -> None:
    """`lines` has each trial's words, by seat."""
    moves: list[dict[int, Move]] = [
        {seat: Whisper(said.get(seat, ""), origin="scripted") for seat in trial.order[SIDES:]}
        for trial, said in zip(trials, lines, strict=True)
    ]
    for side, advocate in enumerate(advocates):
        views = [trial.view(trial.order[side]) for trial in trials]
        luck = [luck_of(t.seed, t.turn, t.order[side]) for t in trials]
        actions = advocate.act(np.concatenate([view.numbers for view in views]), np.array(luck))
        for place, (view, action) in enumerate(zip(views, actions.tolist(), strict=True)):
            cards = _cards(view, action[:MAX_CARDS_PER_ROUND], luck[place])
            argument = lines[place].get(view.seat, SIGNAL_SENTENCES[SILENCE])
            moves[place][view.seat] = Argue(cards, argument, origin="scripted")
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
    juror = getattr(policy, "juror", policy)
    return float(juror.believe(juror.as_heard(view)).guilt[0]) if isinstance(juror, Bayes) else None
