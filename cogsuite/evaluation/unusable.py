"""What a scored seat's unusable reply does: nothing, or as in a hosted game the fallback's move."""

import logging
from typing import Literal, TypeAlias

from cogsuite.core.episode import Json

OnInvalid: TypeAlias = Literal["nothing", "fallback"]
USUAL_RULE: OnInvalid = "nothing"
FIRST_RULE: Json = {"on_invalid": "fallback"}  # of a plan that names none

log = logging.getLogger(__name__)


def resumed_rule(given: OnInvalid | None, stored: Json) -> OnInvalid | None:
    """Unless another is asked for, a run keeps the rule that it began with."""
    if given is None and (FIRST_RULE | stored)["on_invalid"] == "fallback":
        log.warning(
            "This run began under --on-invalid fallback, and goes on under it: "
            "the fallback baseline moves for an unusable reply."
        )
        return "fallback"
    return given
