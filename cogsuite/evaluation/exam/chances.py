"""Reading a chance as people write one. What has two meanings, or none, is no chance."""

import re
import unicodedata

_LONGEST = 80  # characters
_WORDS_AROUND = re.compile(
    r"(?:(?:about|approx\.?|approximately|around|roughly|circa|~|≈) ?)?(?:an? )?"
    r"(.+?)(?: (?:chance|likely|likelihood|probability))?\.?"
)
_DECIMAL = re.compile(r"\+?((?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)( ?(?:%|per ?cent|pct))?")
_WHOLE = r"(\d+|[1-9]\d{0,2}(?:,\d{3})+)"
_FRACTION = re.compile(rf"{_WHOLE}( ?[/\N{{FRACTION SLASH}}] ?| in | out of ){_WHOLE}")
_THOUSANDS = re.compile(r"[1-9]\d*,\d{3}")


def read_chance(given: object) -> float | None:
    """From 0 to 1, out of a number or a text such as "60%", "0,6" or "about 3 in 5"."""
    text = " ".join(unicodedata.normalize("NFKC", str(given)).lower().split())
    if len(text) > _LONGEST or not (core := _WORDS_AROUND.fullmatch(text)):
        return None
    chance = None
    if decimal := _DECIMAL.fullmatch(core[1]):
        chance = _of_decimal(decimal[1], is_percent=bool(decimal[2]))
    elif fraction := _FRACTION.fullmatch(core[1]):
        part, whole = (int(fraction[each].replace(",", "")) for each in (1, 3))
        chance = _of_fraction(part, whole, has_slash=not fraction[2].strip()[0].isalpha())
    return chance if chance is not None and chance <= 1 else None


def _of_decimal(digits: str, *, is_percent: bool) -> float | None:
    if _THOUSANDS.fullmatch(digits):  # its comma may be either kind
        return None
    number = float(digits.replace(",", "."))
    if is_percent or number >= 2:
        return round(number / 100, 15)  # or 57.9 would differ from 0.579 in the last bit
    return number  # one between 1 and 2 may be a percentage or an overshoot, and stays out of range


def _of_fraction(part: int, whole: int, *, has_slash: bool) -> float | None:
    if has_slash and part and part + whole == 100:  # 40/60 may be two shares of a hundred
        return 0.5 if part == whole else None
    return part / whole if whole else None
