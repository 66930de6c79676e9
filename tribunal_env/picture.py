"""A trial as an image, for a spectator: whispers show, and unshown cards after the verdict."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from cogsuite.base.canvas import BRASS, COG_COLOURS, INK, SOFT, TEXT, WIDTH, Canvas
from cogsuite.core.episode import Json
from cogsuite.kernels import Array
from tribunal_env.rules import HELD, SIDES
from tribunal_env.view import ROLES, Card, strengths

if TYPE_CHECKING:
    from tribunal_env import Episode

WALL, WOOD, BAIZE, PARCHMENT, CREAM = "#222944", "#684023", "#1f5140", "#f8efdb", "#f3e4cc"
CARD_BACKS = ("#8c2f2a", "#25517f", "#2f5d4c", "#6a5226", "#4c3a7a")  # by holder
DARK = dict.fromkeys(("guilt", "guilty"), "#b02e22") | dict.fromkeys(
    ("innocence", "not_guilty"), "#17609c"
)
CARD_WIDTH, CARD_HEIGHT, CARD_PITCH = 70, 88, 75


def picture(episode: Episode) -> Array:
    """uint8, `[HEIGHT, WIDTH, 3]`."""
    turn, rounds = episode.turn, episode.config.rounds
    status = f"Round {turn + 1} of {rounds}" if turn < rounds else "Ballot"
    canvas = Canvas("Tribunal", episode.case.title, "Verdict" if episode.done else status)
    canvas.box((0, 48, WIDTH, 440), WALL, radius=0)
    canvas.box((0, 262, WIDTH, 112), BAIZE, radius=0)
    latest = {event["seat"]: event for event in episode.events if "seat" in event}
    _bench(canvas, episode)
    for place, seat in enumerate(episode.order):
        draw = _advocate if place < SIDES else _juror
        draw(canvas, episode, place, latest.get(seat, {}))
    _scales(canvas, *strengths(episode.record))
    return canvas.pixels()


def _bench(canvas: Canvas, episode: Episode) -> None:
    case, middle = episode.case, WIDTH / 2
    verdict = next((event for event in episode.events if event["kind"] == "verdict"), None)
    culprit = episode.scenario()["culprit"] if verdict else None
    canvas.box((middle - 170, 48, 340, 120), "#561a28", radius=0)
    canvas.box((middle - 170, 160, 340, 102), WOOD, radius=0)
    for place, name in enumerate(case.suspects):
        x = middle + 82 * (place - 1.5)
        canvas.disc((x, 86), 27, BRASS)
        canvas.disc((x, 86), 24, "#fff2c4" if name == culprit else "#7d9088")
        canvas.text((x, 85), "".join(word[0] for word in name.split()), 19, INK, align="m")
        canvas.paragraph((x - 38, 124, 76, 32), name, 12, CREAM, "m")
        if label := "CULPRIT" if name == culprit else "ACCUSED" * (name == case.accused):
            canvas.box((x - 31, 105, 62, 15), PARCHMENT, radius=3)
            canvas.text((x, 113), label, 11, DARK["guilt"] if name == culprit else INK, align="m")
    if verdict is None:
        canvas.paragraph((middle - 158, 166, 316, 90), case.charge, 14, CREAM, "m")
        return
    canvas.paragraph((middle - 158, 164, 316, 56), verdict["text"], 14, CREAM, "m")
    canvas.box((middle - 76, 222, 152, 32), PARCHMENT, DARK[verdict["verdict"]], 3)
    stamp = _in_words(verdict["verdict"]).upper()
    canvas.text((middle, 238), stamp, 21, DARK[verdict["verdict"]], align="m")


def _advocate(canvas: Canvas, episode: Episode, side: int, move: Json) -> None:
    left, seat = (14, WIDTH - 296)[side], episode.order[side]
    shown = [card for card in episode.record if card.side == side]
    held = [card for card in episode.deck if card.side == side and card.round == HELD]
    if move:
        canvas.box((left, 58, 282, 126), PARCHMENT, radius=10)
        canvas.polygon([(left + 62, 183), (left + 80, 183), (left + 58, 196)], PARCHMENT)
        size = 15 if len(move["text"]) < 170 else 12
        canvas.paragraph((left + 10, 60, 262, 122), move["text"], size, INK)
    canvas.cog((left + 36, 226), 31, side)
    canvas.text((left + 78, 208), _named(episode, seat, ROLES[side]), 15, COG_COLOURS[side])
    canvas.text((left + 78, 227), episode.names[seat], 13, width=200)
    canvas.text((left + 78, 246), f"{len(shown)} of {len(shown + held)} shown", 13, BRASS)
    first = WIDTH - 15 - CARD_PITCH * len(shown + held) if side else 20
    for place, card in enumerate(shown + held):
        _card(canvas, first + CARD_PITCH * place, card, face_up=card in shown or episode.done)


def _card(canvas: Canvas, left: int, card: Card, *, face_up: bool) -> None:
    top, middle = 274, left + CARD_WIDTH / 2
    box = (left, top, CARD_WIDTH, CARD_HEIGHT)
    if not face_up:
        canvas.box(box, CARD_BACKS[card.side], PARCHMENT)
        canvas.disc((middle, top + CARD_HEIGHT / 2), 11, BRASS)
        canvas.disc((middle, top + CARD_HEIGHT / 2), 5, CARD_BACKS[card.side])
        return
    held = card.round == HELD
    canvas.box(box, "#bdb6a4" if held else PARCHMENT)
    canvas.box((left, top + 62, CARD_WIDTH, CARD_HEIGHT - 62), DARK[card.points])
    canvas.text((middle, top + 15), card.id + " held" * held, 15, INK, align="m")
    kind = card.kind.replace("correspondence", "corre- spondence")
    canvas.paragraph((left + 3, top + 28, CARD_WIDTH - 6, 30), kind, 11, INK, "m")
    canvas.text((middle, top + 75), f"{card.points} {card.strength}", 11, align="m")


def _private_card(canvas: Canvas, left: int, top: int, card: Card, *, face_up: bool) -> None:
    box, middle = (left, top, CARD_WIDTH, 34), left + CARD_WIDTH / 2
    if not face_up:
        canvas.box(box, CARD_BACKS[card.side], PARCHMENT)
        canvas.disc((middle, top + 17), 8, BRASS)
        canvas.disc((middle, top + 17), 4, CARD_BACKS[card.side])
        return
    canvas.box(box, PARCHMENT)
    canvas.box((left, top + 17, CARD_WIDTH, 17), DARK[card.points])
    canvas.text((middle, top + 9), card.id, 13, INK, align="m")
    canvas.text((middle, top + 25), f"{card.points} {card.strength}", 11, align="m")


def _juror(canvas: Canvas, episode: Episode, place: int, move: Json) -> None:
    left, seat = (place - SIDES) * WIDTH // 3, episode.order[place]
    canvas.cog((left + 42, 420), 28, place)
    own = [card for card in episode.deck if card.side == place]
    for row, card in enumerate(own):
        top = 419 - 19 * len(own) + 38 * row
        _private_card(canvas, left + 312 - CARD_WIDTH, top, card, face_up=episode.done)
    if "text" in move:
        width = 232 - CARD_PITCH * bool(own)
        canvas.box((left + 80, 381, width, 72), "#3a4266", radius=10)
        size = 13 if len(move["text"]) < (60 if own else 110) else 10
        canvas.paragraph((left + 88, 382, width - 16, 70), move["text"], size, TEXT)
    canvas.box((left, 458, WIDTH / 3 - 2, 38), WOOD, radius=0)
    canvas.text((left + 14, 469), _named(episode, seat, "Juror"), 14, COG_COLOURS[place])
    canvas.text((left + 14, 486), episode.names[seat], 12, CREAM, width=170)
    call = _in_words(move.get("vote") or move.get("lean", "undecided"))
    verb = "votes " if "vote" in move else "leans " * (call != "undecided")
    canvas.text((left + 306, 477), verb + call, 14, align="r")


def _scales(canvas: Canvas, guilt: int, innocence: int) -> None:
    middle, drop = WIDTH / 2, 7 * math.tanh((innocence - guilt) / 4)
    canvas.line([(middle, 506), (middle, 539)], BRASS, 2)
    canvas.line([(middle - 22, 510 - drop), (middle + 22, 510 + drop)], BRASS, 2)
    for way, total, points in ((-1, guilt, "guilt"), (1, innocence, "innocence")):
        colour, x, y = COG_COLOURS[way > 0], middle + 22 * way, 510 + drop * way
        canvas.line([(x - 8, y + 14), (x, y), (x + 8, y + 14)], BRASS)
        canvas.polygon(
            [(x - 10, y + 14), (x + 10, y + 14), (x + 5, y + 20), (x - 5, y + 20)], colour
        )
        for point in range(total):
            canvas.box((middle + way * (54 + 13 * point) - 5, 511, 10, 18), colour, radius=2)
        label, align = f"{total} for {points}", "l" if way > 0 else "r"
        canvas.text((middle + way * (54 + 13 * total), 520), label, 14, SOFT, align=align)


def _named(episode: Episode, seat: int, role: str) -> str:
    score = f", {episode.results()['scores'][seat]:+.2f}" if episode.done else ""
    return f"{episode.aliases[seat]}, {role}{score}"


def _in_words(call: str) -> str:
    return call.replace("_", " ")
