#!/usr/bin/env python3
"""The `export_posttrain` command, for callers that want a file to run."""

from bridge.cli.export_posttrain import main

if __name__ == "__main__":
    main()
