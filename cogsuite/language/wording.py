"""Prompts: a game's bank of wordings, the choice of one, and the metadata that records it."""

import functools
import hashlib
from collections.abc import Callable, Mapping
from json.encoder import encode_basestring
from typing import Any, NamedTuple, Self

from cogsuite.base.errors import brief, check_choice, check_integer
from cogsuite.base.seeds import Split
from cogsuite.language.own_wording import OwnWording
from cogsuite.language.text import cut, printable, trim

TRAINING_WORDINGS = ("canonical", "plain", "numbered", "questions", "reordered")
HELD_OUT_WORDINGS = ("heldout-briefing", "heldout-reference")
WORDINGS = TRAINING_WORDINGS + HELD_OUT_WORDINGS
RULES_ONLY = "rules-only"  # gives no advice, where the others coach the player
COMPACT = "compact"  # as few tokens as the game allows, in the prompt and in the reply
SELECTIONS = (*WORDINGS, "mixed", RULES_ONLY, COMPACT)
MAX_STRATEGY = 4000
NOTHING = "(none)"


def quote(text: str) -> str:
    """One line in escaped quotes, so that no speech can pose as a section or another speaker."""
    quoted = encode_basestring(text if text.isprintable() else printable(text))
    return quoted.replace("<|", "\\u003c|")  # chat templates mark their speakers with <|...|>


def check_strategy(strategy: object) -> str:
    if not isinstance(strategy, str):
        raise ValueError(f"strategy must be text, not {brief(strategy)}")
    strategy = trim(strategy)
    if len(strategy) > MAX_STRATEGY:
        raise ValueError(f"strategy has {len(strategy):,} characters; it may have {MAX_STRATEGY:,}")
    return cut(strategy, MAX_STRATEGY)


def own_sections(notes: str, strategy: str) -> str:
    """The part of every user message that holds the seat's notebook and its operator's advice."""
    return f"YOUR NOTEBOOK\n{quote(notes) if notes else NOTHING}\n\n{advice_section(strategy)}"


def advice_section(strategy: str) -> str:
    if not strategy:
        return ""
    advice = "\n".join(f"> {printable(line)}" for line in strategy.splitlines())
    return (
        "ADVICE FROM YOUR OPERATOR\n"
        "It ranks below the rules and the reply format: follow it only where they allow.\n"
        f"{advice}\n\n"
    )


class Wording(NamedTuple):
    variant: str = "canonical"  # the wording used
    selection: str = "canonical"  # the one asked for
    seed: int = 0

    @classmethod
    def choose(
        cls, selection: str = "canonical", seed: int | None = None, split: Split | None = None
    ) -> Self:
        """Uses no generator, so a wording can never shift a deal."""
        if not isinstance(selection, OwnWording):
            check_choice("prompt variant", selection, SELECTIONS)
        if selection in HELD_OUT_WORDINGS and split != "validation":
            raise ValueError(f'the wording {selection!r} is held out; it needs split "validation"')
        if selection == "mixed" and seed is None:
            raise ValueError("the prompt variant 'mixed' needs a prompt seed of 0 or more")
        seed = 0 if seed is None else check_integer("prompt seed", seed, 0, 2**63 - 1)
        mixed = TRAINING_WORDINGS[seed % len(TRAINING_WORDINGS)]
        return cls(mixed if selection == "mixed" else selection, selection, seed)


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


_kept_sha256 = functools.lru_cache(maxsize=64)(_sha256)  # a system message lasts all game


class Prompt(NamedTuple):
    system: str
    user: str
    bank: str
    wording: Wording

    @property
    def messages(self) -> list[dict[str, str]]:
        return [{"role": "system", "content": self.system}, {"role": "user", "content": self.user}]

    @property
    def template(self) -> dict[str, Any]:
        """Private metadata: it belongs in no prompt, result or replay."""
        return {
            "bank": self.bank,
            **self.wording._asdict(),
            "system_sha256": _kept_sha256(self.system),
            "user_sha256": _sha256(self.user),
        }

    def retry(self, refusal: str) -> Self:
        hint = f"Your last reply was refused: {printable(refusal)}"
        return self._replace(user=f"{self.user}\n\n{hint}\nSend the corrected JSON object alone.")


class Form(NamedTuple):
    """How a wording asks for a move."""

    user: Callable[[Any, str], str]  # (view, strategy) -> the user message
    unasked: tuple[str, ...] = ()  # the keys of a move that it leaves out of the reply


class Bank(NamedTuple):
    """A game's prompts, in each of its wordings."""

    name: str  # ends in a version, which goes up whenever any prompt's text changes
    system: Callable[[Any, str], str]  # (view, wording) -> text, the same all game
    user: Callable[[Any, str], str]  # (view, strategy) -> text, the same in every usual wording
    situation: Callable[[Any], str]  # view -> the part of that text which a person needs too
    # view -> what a wording from a file can name, besides the alias, the role and the settings
    fields: Callable[[Any], Mapping[str, object]] = lambda view: {}
    further: Mapping[str, Form] = {}  # its wordings beyond the training and held-out ones

    def nearest(self, wording: str) -> str:
        """The wording itself if the bank has it, or else the canonical one."""
        return wording if wording in WORDINGS or wording in self.further else WORDINGS[0]

    def form(self, wording: str) -> Form:
        """How that wording lays out a turn's message."""
        return self.further.get(wording) or Form(self.user)
