"""What users already hold or rely on. A failure here means that a change would break one of them.

`python -m tests.promises.freeze` writes whatever `frozen/` lacks, and never replaces anything.
"""

from pathlib import Path

FROZEN = Path(__file__).with_name("frozen")
GAMES = ("tribunal", "chorus")
