"""How our programs end when they cannot go on."""

import math
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

# `timeout` signals a program and then its group, and the second must not cut the tidying short.
TIDYING_SECONDS = 5


@contextmanager
def plain_errors(program: str) -> Iterator[None]:
    """Bad input ends with one line on stderr, and SIGTERM unwinds as Ctrl-C does."""
    first = -math.inf

    def terminate(number: int, _: object) -> None:
        nonlocal first
        if time.monotonic() - first > TIDYING_SECONDS:
            first = time.monotonic()
            sys.exit(128 + number)

    signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    except (ValueError, OSError, ModuleNotFoundError) as error:
        sys.exit(f"{program}: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
