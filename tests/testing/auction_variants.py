"""Small variants of Auction, some of which must fail, and Relay. test_suite.py runs these."""

import dataclasses
from typing import ClassVar

from auction_env import GAME, episode, rules, words
from pydantic import Field

import cogsuite
from cogsuite.testing import GameContract
from cogsuite.testing.secrecy import SecrecyChecks
from tests.testing import relay


def variant(own_episode=episode.Episode, **changes):
    subclass = type("Episode", (own_episode,), {})
    subclass.game = dataclasses.replace(GAME, episode=subclass, **changes)
    return subclass.game


# With no masks, any bid may be made, and one that is too low is a pass.


def encode_unmasked(views, observations, masks):
    rules.encode(views, observations, masks)
    masks[:] = 1


def legalise_unmasked(views, actions, masked):
    masked[:] = False


def play_unmasked(active, actions, games, masked):
    rules.play(active, actions.copy(), games, masked.copy())
    masked[active] = False


def read_any_bid(fields, view):
    return episode.read_bid(fields, dataclasses.replace(view, price=0))


class Unmasked(episode.Episode):
    def _read(self, fields, view):
        return read_any_bid(fields, view)


class Sealed(Unmasked):
    pass


class OneRound(cogsuite.Config):
    rounds: int = Field(1, ge=1, le=1, description="The rounds of bidding")


def unmasked(name, own_episode, **changes):
    kernels = cogsuite.Kernels.of(
        rules.VIEW,
        start=rules.start,
        look=rules.look,
        encode=encode_unmasked,
        reveal=rules.reveal,
        legalise=legalise_unmasked,
        play=play_unmasked,
    )
    game = dataclasses.replace(
        GAME,
        name=name,
        episode=own_episode,
        kernels=kernels,
        parse_reply=lambda text, view: read_any_bid(cogsuite.find_object(text, ("bid",)), view),
        **changes,
    )
    return cogsuite.Envs(game).game


class TestNoMasks(GameContract):
    game = unmasked("unmasked", Unmasked)


class TestOneTurnWithNoMasksOrPayoffs(GameContract):
    game = unmasked("sealed", Sealed, config=OneRound, trainer=cogsuite.Training())


class ShortRelay(relay.Config):
    variants: ClassVar = {"standard": {}}  # the long one takes half a minute in plain NumPy


class TestRelay(GameContract):
    game = cogsuite.Envs(dataclasses.replace(relay.GAME, config=ShortRelay)).game


# Each of these lets a bidder's worth out by another way.


def look_at_a_neighbour(games, rows, seats, views):
    rules.look(games, rows, seats, views)
    views["worth"] = games["worth"][rows, (seats + 1) % rules.SEATS]


@dataclasses.dataclass(slots=True)
class Overheard(episode.View):
    worths: list = dataclasses.field(default_factory=list, compare=False)


class InTheView(episode.Episode):
    def view(self, seat):
        return dataclasses.replace(super().view(seat), worth=sum(self.scenario()["worths"]))


class BesideTheView(episode.Episode):
    def view(self, seat):
        return Overheard(*dataclasses.astuple(super().view(seat)), self.scenario()["worths"])


class InTheReplay(episode.Episode):
    def public_replay(self):
        return super().public_replay() | {"scenario": self.scenario()}


class AtTheEnd(episode.Episode):
    def view(self, seat):
        view = super().view(seat)
        return dataclasses.replace(view, notes=str(self.scenario())) if self.done else view


class InTheSeventhRound(episode.Episode):
    """Random bidders have all dropped out by then."""

    def view(self, seat):
        view = super().view(seat)
        return dataclasses.replace(view, notes=str(self.scenario())) if self.turn == 6 else view


class TestLeakLateOn(SecrecyChecks):
    game = variant(InTheSeventhRound)


class TestLeakInTheViewRecord(SecrecyChecks):
    game = variant(kernels=GAME.kernels._replace(look=look_at_a_neighbour))


class TestLeakInTheView(SecrecyChecks):
    game = variant(InTheView)


class TestLeakInAPrompt(SecrecyChecks):
    game = variant(BesideTheView, bank=words.BANK._replace(user=lambda view, _: str(view.worths)))


class TestLeakInThePublicReplay(SecrecyChecks):
    game = variant(InTheReplay)


class TestLeakAtTheEnd(SecrecyChecks):
    game = variant(AtTheEnd)


# The same are no leaks once the game says that they are meant.


class TestPublicWorths(TestLeakInTheView):
    dealt_in_public = ("worth",)


class TestShowdown(TestLeakAtTheEnd):
    reveals_at_end = True


class TestNoGame(SecrecyChecks):
    pass
