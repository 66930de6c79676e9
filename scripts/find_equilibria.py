"""Computes the profiles that `equilibrium` plays, and draws their picture.

python scripts/find_equilibria.py [--out DIR]

By default it replaces the shipped files and docs/images/equilibrium.png. If their play changes,
raise the version of the arena's table.
"""

import itertools
from pathlib import Path
from typing import Annotated

import typer
from matplotlib.figure import Figure

from tribunal_env import GAME, Config
from tribunal_env.case import CARDS, MIN_CARDS
from tribunal_env.rules import MAX_CARDS_PER_ROUND, MIN_ROUNDS
from tribunal_env.solver import Equilibrium, profile, solve
from tribunal_env.solver.disclosure import is_selective
from tribunal_env.solver.profile_search import find_profile

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def accuracies(cards: int, out: Path) -> list[float]:
    """By rounds, from none until a whole hand can be shown."""
    found = [0.5]
    for rounds in itertools.takewhile(lambda each: is_selective(cards, each), itertools.count(1)):
        best = find_profile(cards, rounds)
        exploitability, accuracy = best.exploitability, best.accuracy
        if rounds >= MIN_ROUNDS:  # measure what was stored, in the whole game
            best.profile.save(path := out / profile.file_name(cards, rounds))
            config = Config.of(cards=cards, rounds=rounds, signals=False)
            solution = solve(Equilibrium(GAME, config, profile.Profile.load(path, rounds)))
            assert all(solution.exact)
            exploitability, accuracy = solution.exploitability, solution.value.jury_accuracy
        print(f"{cards=} {rounds=} {exploitability=:.4f} {accuracy=:.4f}", flush=True)
        found.append(accuracy)
    return [*found, 1.0]


def draw(by_deck: dict[int, list[float]], path: Path) -> None:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.add_subplot()
    for (cards, curve), marker in zip(by_deck.items(), "v^Dso", strict=True):
        shown = range(0, len(curve) * MAX_CARDS_PER_ROUND, MAX_CARDS_PER_ROUND)
        axes.plot(shown, curve, marker=marker, label=f"{cards} cards", clip_on=False, zorder=3)
    shortest = MIN_ROUNDS * MAX_CARDS_PER_ROUND
    for name, rounds in ("short-trial", MIN_ROUNDS), ("standard", Config.of().rounds):
        point = rounds * MAX_CARDS_PER_ROUND, by_deck[CARDS][rounds]
        axes.annotate(name, point, (-4, -16), textcoords="offset points")
    axes.axvspan(-0.3, shortest - 1, color="0.93")
    axes.text(-0.15, 0.96, "Shorter than the\nrules allow", va="center", color="0.35")
    axes.set(xlabel="Cards that a side may show", ylabel="Jury's accuracy at equilibrium")
    axes.set(xlim=(-0.3, 9.1), ylim=(0.49, 1.02), xticks=shown)
    axes.grid(alpha=0.3)
    axes.legend(title="Deck", loc="lower right")
    figure.savefig(path, dpi=120)


def main(
    out: Annotated[Path | None, typer.Option(help="A folder to write to instead")] = None,
) -> None:
    decks = range(MIN_CARDS, CARDS + 1, 2)
    by_deck = {cards: accuracies(cards, out or profile.FOLDER) for cards in decks}
    draw(by_deck, (out or IMAGES) / "equilibrium.png")


if __name__ == "__main__":
    typer.run(main)
