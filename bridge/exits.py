"""How our programs end when they cannot go on."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def plain_errors(program: str) -> Iterator[None]:
    """Bad input ends with one line on stderr, and SIGTERM unwinds as Ctrl-C does."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except (ValueError, OSError, ModuleNotFoundError) as error:
        sys.exit(f"{program}: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
