import sys

import pytest
from typer.testing import CliRunner

from bridge.cli.app import app
from bridge.cli.export_posttrain import export_posttrain
from bridge.cli.program import new_app


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Runs a line of `cogsuite`, or of the exporter, which finds the modules in `tmp_path` anew."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    exporter = new_app()
    exporter.command()(export_posttrain)

    def run(line):
        command, *rest = line.split()
        try:
            if command == "export":
                return CliRunner().invoke(exporter, [*rest, "--game=tribunal", "--allow-dirty"])
            return CliRunner().invoke(app, [command, "tribunal", *rest])
        finally:
            for path in tmp_path.glob("*.py"):
                sys.modules.pop(path.stem, None)

    return run
