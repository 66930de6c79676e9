"""Relay: a small game that is awkward in every way that the contract allows.

It has twelve seats, a variant of 130 turns and a role that only odd seeds deal. Its move's fields
are named like the log's keys, and it logs events that name a seat and are no moves. The seats take
turns to point at a seat, which scores a point. Its kernels are plain NumPy, so nothing compiles.
"""

import json
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

import cogsuite
from cogsuite import Encoding, Feature, Head, IllegalMove

SEATS, RUNNER, JOKER = 12, 0, 1
STATE = cogsuite.state_record(SEATS, [("length", "i4")])
VIEW = np.dtype([("turn", "i4"), ("pending", "i1")])
CLOCK = (Feature("turn", (1,), "Turns played", 200),)


def blank(config):
    games = np.zeros(1, STATE)
    games["length"], games["pending"][0, 0] = config.length, 1
    return games


def start(blank, active, seeds, games):
    games[active] = blank
    games["seed"][active] = seeds[active]
    games["role"][active, 5] = seeds[active] % 2


def play(active, actions, games, masked):
    rows = np.flatnonzero(active)
    masked[rows] = (actions[rows, :, 0] != 0) & (games["pending"][rows] == 0)
    actions[rows, :, 0] *= games["pending"][rows]
    games["reward"][rows] = games["pending"][rows] = 0
    games["reward"][rows, actions[rows, games["turn"][rows] % SEATS, 0]] = 1
    games["score"][rows] += games["reward"][rows]
    games["turn"][rows] += 1
    games["done"][rows] = games["turn"][rows] == games["length"][rows]
    games["pending"][rows, games["turn"][rows] % SEATS] = ~games["done"][rows]


def look(games, rows, seats, views):
    views["turn"], views["pending"] = games["turn"][rows], games["pending"][rows, seats]


def reveal(records, features):
    features[:, 0] = records["turn"] / 200


def encode(views, observations, masks):
    reveal(views, observations)
    masks[:, 0], masks[:, 1:] = 1, views["pending"][:, None]


def legalise(views, actions, masked):
    masked[:] = (actions[:, 0] != 0) & (views["pending"] == 0)
    actions[masked] = 0


def kernels(view_record):
    loops = start, play, look, encode, legalise, reveal
    return cogsuite.Kernels.of(view_record, **{loop.__name__: loop for loop in loops})


class Config(cogsuite.Config):
    variants: ClassVar = {"standard": {}, "long": {"length": 130}}
    length: int = Field(SEATS, ge=SEATS, le=200, description="Turns in a game")


@dataclass(slots=True)
class Point(cogsuite.Move):
    seat: int
    kind: str = "point"
    turn: str = "left"
    scripted: str = "ad lib"
    text: str = "deadline"


@dataclass(slots=True)
class View(cogsuite.View):
    record_type = VIEW

    def to_json(self):
        return {"turn": self.turn}


def read_point(fields, view):
    if type(seat := fields.get("seat")) is not int or not 0 <= seat < SEATS:
        raise IllegalMove(f'"seat" must be from 0 to {SEATS - 1}')
    return Point(seat)


class Episode(cogsuite.Episode):
    public_keys = ("seat",)

    def scenario(self):
        return {"roles": list(self.roles)}

    def _view(self, seat, packed):
        turn = int(np.frombuffer(packed, self.game.kernels.view_record)["turn"][0])
        return View(seat, self.aliases, turn, self.notes[seat], packed)

    def _read(self, fields, view):
        return read_point(fields, view)

    def _action(self, move):
        return [move.seat]

    def _begin(self):
        self.events.append({"kind": "joker", "seat": 5 if JOKER in self.roles else None})

    def _log_outcome(self):
        if self.turn == 2 and not self.done:
            self.events.append({"kind": "leader", "seat": int(self.state["score"].argmax())})
        super()._log_outcome()


class Next(cogsuite.NumericPolicy):
    def act(self, views, luck):
        return ((views["turn"] + 1) % SEATS * views["pending"])[:, None]


def describe(view, _=""):
    return json.dumps(view.to_json())


GAME = Episode.game = cogsuite.Game(
    name="relay",
    version=0,
    seats=SEATS,
    roles=("runner", "joker"),
    config=Config,
    episode=Episode,
    kernels=kernels(VIEW),
    blank=blank,
    encoding=lambda config: Encoding(CLOCK, (Head("seat", tuple(range(SEATS)), "Who"),), CLOCK),
    decode=lambda view, action: Point(int(action[0])),
    bank=cogsuite.Bank("relay-rules-v1", lambda view, wording: "Point.", describe, describe),
    parse_reply=lambda text, view: read_point(cogsuite.find_object(text, ("seat",)), view),
    policies={"next": Next},
    baselines=("next",),
    render=lambda episode: f"Turn {episode.turn}",
)
