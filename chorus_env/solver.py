"""`search`: a seat that foresees the other voices and anneals its bar against the metric.

Every part of the metric is a mean, so the best bar for the piece so far is nearly the best for
the whole. The search therefore looks no further than the new bar.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chorus_env.annealing import PIECE, anneal
from chorus_env.baselines import choose_arpeggio, choose_pedal
from chorus_env.config import Config
from chorus_env.metric import REST, STEPS, VOICES
from chorus_env.moves import Move
from chorus_env.rules import FIRST_STEP, TARGET
from chorus_env.view import VOICE_NAMES, View
from cogsuite.base.errors import check_integer
from cogsuite.core.game import Game
from cogsuite.core.optional_parts import Solver
from cogsuite.kernels import Array
from cogsuite.policies.policy import NumericPolicy

TRIES, MAX_TRIES = 4000, 10**7  # changes tried on the new bar, and again on the earlier ones
SOLVER = Solver(strongest=lambda role, config: "search")


class Option(NamedTuple):
    worth: float  # over the bars up to the new one, if the others play as foreseen
    target: int
    steps: tuple[int, ...]


class Prospects(NamedTuple):
    hold: float  # the worth of changing nothing
    new_bar: Option
    rewrite: Option | None  # the best of the earlier bars
    scripted: Sequence[int] = ()  # the voices that are taken to follow a baseline

    @property
    def choice(self) -> Option:
        pays = self.rewrite is not None and self.rewrite.worth > self.new_bar.worth
        return self.rewrite if self.rewrite and pays else self.new_bar


class Search(NumericPolicy):
    """Plays for what the game pays, or with `for_piece` for the piece whatever it pays.

    A voice whose bars are all a baseline's is expected to go on that way. Any other is taken for
    a searcher with the same aim, and foreseen from draws that depend only on the public song, so
    that searchers at one table expect the same of each other.
    """

    default_episodes = 100

    def __init__(
        self, game: Game, config: Config, *, for_piece: bool = False, tries: int = TRIES
    ) -> None:
        super().__init__(game, config)
        self.for_piece = for_piece or config.reward == "piece"
        self.tries = check_integer("tries", tries, 1, MAX_TRIES)

    def act(self, views: Array, luck: Array) -> Array:
        actions = np.zeros((len(views), FIRST_STEP + STEPS), np.int8)
        for row in np.flatnonzero(views["turn"] < views["song"]["bars"]):
            _, target, steps = self.prospects(views[row : row + 1], int(luck[row])).choice
            actions[row, TARGET], actions[row, FIRST_STEP:] = target, np.array(steps) - REST
        return actions

    def move(self, view: View, luck: int) -> Move:
        found = self.prospects(view.numbers, luck)
        _, target, steps = found.choice
        say = _announce(view, found.choice) if view.talk else ""
        return Move(target, steps, say, _explain(view, found, self.for_piece), origin="scripted")

    def prospects(self, numbers: Array, luck: int) -> Prospects:
        """For an array of one view record, of an open turn."""
        song, turn, voice = numbers["song"][0], int(numbers["turn"][0]), int(numbers["voice"][0])
        fixed = numbers["fixed"][0]
        grid, public = song["grid"].copy(), zlib.crc32(song.tobytes())
        # Before any bar is written, a team assumes a team and a soloist assumes the fallback.
        scripted = _foresee(numbers, grid) if turn or not self.for_piece else []
        free = [each for each in range(VOICES) if each not in scripted]
        as_a_team = len(free) > 1 and self.for_piece
        if as_a_team:
            tries = self.tries * len(free)
            anneal(grid, song, turn + 1, turn, np.array(free), PIECE, tries, public, fixed)
        elif len(free) > 1:
            # In turn, or each would mend the same fault and together they would overshoot.
            for each in free:
                foreseen = self._weigh(numbers, grid, each, self.tries // 3, public + each)
                grid[:, each] = song["grid"][:, each]
                grid[foreseen.choice.target, each] = foreseen.choice.steps
        # With no given notes to set them apart, songs with the same settings would be one piece.
        afresh = not turn and not fixed.any()
        if afresh:
            grid[turn, voice] = REST
        found = self._weigh(numbers, grid, voice, self.tries, luck, agreed=as_a_team and not afresh)
        return found._replace(scripted=scripted)

    def _weigh(
        self,
        numbers: Array,
        foreseen: Array,
        voice: int,
        tries: int,
        luck: int,
        agreed: bool = False,
    ) -> Prospects:
        """One voice's options, with the others as `foreseen`, which also suggests its new bar.

        An `agreed` new bar is left as it is, since the others are counting on it.
        """
        song, turn, fixed = numbers["song"][0], int(numbers["turn"][0]), numbers["fixed"][0]
        aim = PIECE if self.for_piece else voice

        def improve(bar: int, start: Array, tries: int) -> Option:
            grid = foreseen.copy()
            grid[:, voice] = song["grid"][:, voice]
            grid[bar, voice] = start[bar, voice]
            worth = anneal(grid, song, turn + 1, bar, np.array([voice]), aim, tries, luck, fixed)
            return Option(worth, bar, tuple(grid[bar, voice].tolist()))

        rewrites = [improve(bar, foreseen, tries // turn) for bar in range(turn)]
        hold = improve(turn, song["grid"], 0)
        new_bar = improve(turn, foreseen, 0 if agreed else tries)
        return Prospects(hold.worth, new_bar, max(rewrites, default=None))


def _foresee(numbers: Array, grid: Array) -> list[int]:
    """Writes the new bar of each other voice that has kept to a baseline, and returns those."""
    turn, own = int(numbers["turn"][0]), int(numbers["voice"][0])
    views = numbers.repeat((turn + 1) * VOICES)
    views["turn"], views["voice"] = np.divmod(np.arange(len(views)), VOICES)
    scripted: list[int] = []
    for choose in (choose_arpeggio, choose_pedal):
        actions = np.zeros((len(views), FIRST_STEP + STEPS), np.int8)
        choose(views, actions)
        bars = actions[:, FIRST_STEP:].reshape(turn + 1, VOICES, STEPS) + REST
        for voice in np.flatnonzero((bars[:turn] == grid[:turn]).all(axis=(0, 2))).tolist():
            if voice != own and voice not in scripted:
                grid[turn, voice] = bars[turn, voice]
                scripted.append(voice)
    return sorted(scripted)


def _announce(view: View, choice: Option) -> str:
    verb = "Writing" if choice.target == view.turn else "Rewriting"
    onsets = " ".join(str(step) for step, token in enumerate(choice.steps) if token != REST)
    return f"{verb} bar {choice.target}, " + (
        f"sounding on steps {onsets}." if onsets else "silent."
    )


def _explain(view: View, found: Prospects, for_piece: bool) -> str:
    """Notes come back in prompts, which may hold no policy's name, so none is named."""
    others = [voice for voice in range(VOICES) if voice not in (view.voice, *found.scripted)]
    foresight = [
        f"{', '.join(VOICE_NAMES[voice] for voice in voices)} to {what}"
        for voices, what in (
            (found.scripted, "follow the chords in a fixed pattern"),
            (others, f"play for {'the piece' if for_piece else 'credit'} as I would"),
        )
        if voices
    ]
    options = [
        f"{found.hold:.2f} if I changed nothing",
        f"{found.new_bar.worth:.2f} with the best new bar I found",
    ]
    if found.rewrite:
        worth, bar, _ = found.rewrite
        options.append(f"{worth:.2f} with my best rewrite, of bar {bar}")
    target = found.choice.target
    return (
        f"This turn I expect {' and '.join(foresight)}. "
        f"Up to bar {view.turn} {'the piece' if for_piece else 'my credit'} would then be "
        f"{'; '.join(options)}. "
        f"So I {'write' if target == view.turn else 'rewrite'} bar {target}."
    )
