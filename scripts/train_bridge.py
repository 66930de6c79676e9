#!/usr/bin/env python3
"""The `train_bridge` command, for callers that want a file to run."""

from bridge.train_bridge.program import main

if __name__ == "__main__":
    main()
