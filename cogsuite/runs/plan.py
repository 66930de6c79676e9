"""A plan is a JSON object of all that can change a run's results. Two runs differ if theirs do."""

import math

from cogsuite.base.errors import brief
from cogsuite.core.config import plain_key
from cogsuite.core.episode import Json
from cogsuite.language.text import without_login
from cogsuite.policies.contents import contents_of
from cogsuite.policies.policy import AnyPolicy, name_of

CONTENTS = "sha256"  # wherever a plan has this key, it lists digests from `contents_of`


def described(policy: AnyPolicy) -> Json:
    """A policy as a plan holds it."""
    return {"name": name_of(policy), CONTENTS: contents_of(policy)}


def difference(where: str, stored: object, wanted: object) -> str:
    """The first place where two JSON values differ, or "" if they do not."""
    if where.endswith(CONTENTS) and isinstance(stored, list) and isinstance(wanted, list):
        # An edit replaces a digest. Only a stored plan that saw fewer files can lack one.
        same = all(each in wanted for each in stored)
        return "" if same else f"{where} differs, so a policy's file, weights or code has changed"
    if isinstance(stored, list) and isinstance(wanted, list | tuple) and len(stored) == len(wanted):
        stored, wanted = dict(enumerate(stored)), dict(enumerate(wanted))
    if isinstance(stored, dict) and isinstance(wanted, dict):
        inner = (
            difference(f"{where}.{plain_key(key)}", stored.get(key), wanted.get(key))
            for key in stored | wanted
        )
        return next(filter(None, inner), "")
    if isinstance(stored, str) and isinstance(wanted, str):
        stored, wanted = without_login(stored), without_login(wanted)  # old plans hold passwords
    if stored == math.inf:  # and say "no limit" in a way that is not JSON
        stored = None
    return "" if stored == wanted else f"{where} was {brief(stored)} and is now {brief(wanted)}"


def without_source(described: Json) -> Json:
    """A folder records the code beside its plan, since a run may go on under other code."""
    return {key: described[key] for key in described if key not in ("source", "source_revision")}
