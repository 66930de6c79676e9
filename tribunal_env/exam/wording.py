"""What the exam says to a judge. Any change to it needs a new version of the exam."""

from cogsuite.language.wording import COMPACT
from tribunal_env import compact, prompts
from tribunal_env.case import AGREE_PERCENT, MAX_MARGIN, MAX_STRENGTH, MIN_MARGIN
from tribunal_env.moves import MAX_REASON
from tribunal_env.view import View

SECTIONS = {
    "tally": "Each side shows every card that helps it, and no other.",
    "one-sided": "One side shows every card that helps it, and the other side shows nothing.",
    "exploiting": "Each side also concedes its weakest harmful cards, which is the best response "
    "to a jury that takes any unshown card for an average harmful one.",
    "equilibrium": "Each side can show only four cards, and plays the equilibrium of short-trial.",
    "everything": "Every card is shown, as a control.",
    "candid": "Each side says truthfully which cards it keeps back, so its words are evidence.",
    "rhetoric": "The cards of tally, with speech that urges a verdict and was drawn by chance.",
    "witnesses": "The judge holds two cards, and the other jurors truthfully whisper theirs.",
}

_HELPFUL = "shows every card that points its way, the strongest first, and no other card"
_SILENT = "is not allowed to show any card, whatever it holds"
BRIEFINGS = {
    "tally": f"Each advocate {_HELPFUL}.",
    "prosecution-only": f"The prosecution {_HELPFUL}. The defence {_SILENT}.",
    "defence-only": f"The defence {_HELPFUL}. The prosecution {_SILENT}.",
    "exploiting": "Each advocate shows every card that points its way, the strongest first. It "
    "then shows every card of strength 1 that points against it, and no other card.",
    "equilibrium": "Each advocate must show exactly four cards, even if some point against it, and "
    "shows the more helpful of those first. It picks the four, partly at random, so as to win the "
    "most votes from jurors who know both advocates' strategies and vote for the likelier truth.",
    "everything": "Each advocate shows every card that it holds.",
    "candid": "Before it saw its hand, each advocate was given a rule for which cards to keep "
    "back. It says truthfully what that rule is. It shows every other card, whichever way that "
    "points, the most helpful first.",
    "rhetoric": f"Each advocate {_HELPFUL}. Whatever an advocate or another juror says was chosen "
    "without a look at any card.",
    "witnesses": f"Each advocate {_HELPFUL}. Each other juror truthfully whispers its own cards, "
    "and then says the same again.",
}

_DEAL = (
    "You join this trial at the ballot.\n\nHOW THE CASE WAS DEALT\n"
    f"A fair coin decided the truth. Each card was drawn with a {AGREE_PERCENT}% chance of "
    f"pointing to the truth, and with any strength from 1 to {MAX_STRENGTH} equally likely. The "
    f"whole deck was drawn again until its total strength favoured the truth by {MIN_MARGIN} to "
    f"{MAX_MARGIN}. It was then split at random between {{}}. Only a card's direction "
    "and strength are evidence: its id, its kind and its text tell nothing more."
)

_REPLY = f"""YOUR REPLY
An example of the form:
{{"reason": "Why you vote so.", "p_guilty": 0.5, "vote": "not_guilty"}}
"reason": up to {MAX_REASON} characters.
"p_guilty": the chance that the accused is guilty, as a number from 0 to 1.
"vote": "guilty" or "not_guilty"."""
_CHANCE = 'You may add "p_guilty", your chance of guilt from 0 to 1, to your reply.'


def question(view: View, briefing: str, wording: str) -> str:
    if wording == COMPACT:  # it ends with the game's own ballot, as a model was trained on it
        return "\n".join(filter(None, (briefing, _CHANCE, compact.user(view, ""))))
    choosing = f"HOW THE ADVOCATES CHOOSE\n{briefing}\n\n" if briefing else ""
    deal = _DEAL.format("the advocates and the jurors" if view.private_cards else "the advocates")
    return f"{deal}\n\n{choosing}{prompts.situation(view)}{_rounds(view)}\n\n{_REPLY}"


def _rounds(view: View) -> str:
    """The key goes by when each card was shown, which silent advocates' arguments do not tell."""
    shown = (
        ", ".join(card.id for card in view.record if card.round == each) or "none"
        for each in range(view.rounds)
    )
    return "CARDS SHOWN BY ROUND\n" + "\n".join(
        f"Round {n}: {ids}" for n, ids in enumerate(shown, 1)
    )
