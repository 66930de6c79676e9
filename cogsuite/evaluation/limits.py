"""What every report says when a model's limit of tokens, or its server's, bears on a score."""

from collections.abc import Mapping

_ABOUT_LIMITS = {
    "cut_off": "The limit of tokens cut off {:,} of its replies; "
    "raise it with ?max_tokens=N after the model's name.",
    "partly_read": "Its server read only part of the prompt in {:,} calls; "
    "give it a longer context, and use a new folder and cache.",
}


def about_limits(counts: Mapping[str, object]) -> list[str]:
    return [text.format(counts[key]) for key, text in _ABOUT_LIMITS.items() if counts.get(key)]
