"""Options that several commands share."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from rich.text import Text
from typer import Argument, BadParameter, Option

from cogsuite.base.files import read_text
from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.core.registry import load_game
from cogsuite.evaluation import unusable
from cogsuite.language.text import printable
from cogsuite.language.wording import check_strategy
from cogsuite.runs.runner import MAX_CONCURRENCY
from cogsuite.runs.workers import MAX_WORKERS


def _a_number(value: float) -> float:
    if math.isnan(value):  # which passes every comparison with a limit
        raise BadParameter("give a number")
    return value


GameName = Annotated[
    str, Argument(metavar="GAME", help="A game's name, such as tribunal or chorus")
]
Variant = Annotated[str, Option(help="One of the game's variants")]
Rounds = Annotated[int | None, Option(help="Short for --set rounds=N")]
Bars = Annotated[int | None, Option(help="Short for --set bars=N")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="One of the game's settings, such as talk=false"),
]
Role = Annotated[str | None, Option(help="The seat's role or voice; 'any' takes what is dealt")]
Roles = Annotated[list[str] | None, Option(help="A role or voice, or several; by default all")]
Split = Annotated[str, Option(help="The seeds' side: validation or train")]
Others = Annotated[
    list[str] | None,
    Option(
        help="The other seats: one policy, or ROLE=POLICY pairs joined by commas. "
        "Repeat it for a mixture, from which each seed picks"
    ),
]
Together = Annotated[
    int | None, Option(min=1, help="Replies in each forward pass; more is faster, and takes memory")
]
Lora = Annotated[
    int | None, Option(metavar="RANK", min=1, help="Train a LoRA adapter, and not every weight")
]
Dtype = Annotated[
    str | None,
    Option(help="float32, bfloat16 or float16; by default bfloat16 on a GPU that has it"),
]
SharePrefixes = Annotated[bool, Option(help="On a CPU, read once what several prompts begin with")]
TemplateOptions = Annotated[
    list[str] | None,
    Option(metavar="KEY=VALUE", help="A chat template's option, such as enable_thinking=false"),
]
SaveEvery = Annotated[int, Option(min=0, help="Steps from one checkpoint to the next; 0 for none")]
FromCheckpoint = Annotated[bool, Option("--resume", help="Go on from the last checkpoint")]
PromptVariant = Annotated[str, Option(help="The wording of models' prompts: a name, or a file")]
PromptSeed = Annotated[int | None, Option(help="Picks the wording for 'mixed'")]
Strategy = Annotated[Path | None, Option(help="A text file of advice for the model's prompt")]
TurnSeconds = Annotated[
    float, Option(min=0.01, callback=_a_number, help="A model's time for each call")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a table")]
WorkerCount = Annotated[
    int | None,
    Option(min=1, max=MAX_WORKERS, help="Processes; by default one a core, if the run is long"),
]
Ray = Annotated[
    str | None, Option(metavar="HOST:PORT", help="Play on the Ray cluster with this head")
]
Concurrency = Annotated[
    int, Option(min=1, max=MAX_CONCURRENCY, help="Games at once, when a model plays")
]
OnInvalid = Annotated[
    unusable.OnInvalid | None,
    Option(help="What the scored seat's unusable reply does  [default: nothing]"),
]
NewSource = Annotated[bool, Option("--new-source", help="Resume although cogsuite has changed")]
Cache = Annotated[
    Path | None,
    Option(metavar="DIR", help="Keep models' replies here, and never pay for one twice"),
]
TokenCap = Annotated[
    int | None, Option(min=1, help="Stop after paying for this many tokens; a rerun goes on")
]
DryRun = Annotated[
    bool, Option("--dry-run", help="Count the calls and estimate the tokens, and call nobody")
]


class _Console(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        """Every string passes here, a table's cells included, so none can move the cursor."""
        return super().render_str("\n".join(map(printable, text.split("\n"))), **options)


def console(*, stderr: bool = False) -> Console:
    """Names and players' text are shown as they are, never read as markup."""
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def configure(
    name: str, variant: str, settings: list[str] | None, **shorthands: int | None
) -> tuple[Game, Config]:
    game = load_game(name)
    given = {key: value for key, value in shorthands.items() if value is not None}
    return game, game.config.of(variant, **(given | pairs("--set", settings)))


def pairs(option: str, texts: list[str] | None) -> dict[str, Any]:
    """Each KEY=VALUE of a repeated option. A value is JSON if it can be, and else text."""
    given = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not equals:
            raise ValueError(f"{option} takes KEY=VALUE, not {text!r}")
        try:
            given[key] = json.loads(value.lower())
        except ValueError:
            given[key] = value
    return given


def read_strategy(path: Path | None) -> str:
    return check_strategy(read_text(path)) if path else ""


def roles(given: list[str] | None) -> tuple[str, ...]:
    return tuple(name.strip() for each in given or () for name in each.split(","))
