"""`python -m tests.promises.freeze` adds the env hashes that are missing, and replaces none."""

import json

from tests.promises import FROZEN
from tests.promises.traces import CASES, hashes_of


def main():
    path = FROZEN / "envs.json"
    hashes = json.loads(path.read_text())
    hashes |= {case: hashes_of(case) for case in CASES if case not in hashes}
    rows = (f" {json.dumps(case)}: {json.dumps(parts)}" for case, parts in hashes.items())
    path.write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main()
